"""A test with roving sensors: several set-ups, whose shapes are joined through the channels they share."""

from spanpulse.campaign.identification import identify_campaign, place_run
from spanpulse.campaign.plan import read_plan
from spanpulse.campaign.result import SETUP_HEADERS, Campaign

__all__ = ["SETUP_HEADERS", "Campaign", "identify_campaign", "place_run", "read_plan"]
