"""Whom to contact, within what budget, and what that will earn."""

from hetens._utils.public import publish
from hetens.campaign._offer import Offer
from hetens.campaign._offer import check_offer as check_offer
from hetens.campaign._plan import CampaignPlan, plan_campaign
from hetens.campaign._scorer import CampaignScorer, campaign_profit

__all__ = ["CampaignPlan", "CampaignScorer", "Offer", "campaign_profit", "plan_campaign"]

publish(__name__)
