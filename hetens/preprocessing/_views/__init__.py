"""Views: columns derived from a raw table, so that members make different mistakes."""
