"""Why there is no forecast."""

from homeassistant.exceptions import HomeAssistantError

from .const import DOMAIN


class NoForecast(HomeAssistantError):
    """`cause` names a message in the translations, which forms, repairs and the action all show."""

    def __init__(self, cause: str, **facts: str) -> None:
        super().__init__(translation_domain=DOMAIN, translation_key=cause, translation_placeholders=facts)
        self.cause, self.facts = cause, facts
