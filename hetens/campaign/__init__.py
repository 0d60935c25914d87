"""Plan a retention campaign, measure what it achieved, and plan the next one better."""

from hetens._utils.public import publish as _publish
from hetens.campaign._measure import evaluate_campaign
from hetens.campaign._next import next_accept_rates
from hetens.campaign._offer import Offer
from hetens.campaign._plan import plan_campaign
from hetens.campaign._realised import CampaignScorer, campaign_profit
from hetens.campaign._result import CampaignPlan

__all__ = [
    "CampaignPlan",
    "CampaignScorer",
    "Offer",
    "campaign_profit",
    "evaluate_campaign",
    "next_accept_rates",
    "plan_campaign",
]

_publish(__name__)
