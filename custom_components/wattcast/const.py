"""The names under which settings are kept, and lengths of time in seconds."""

DOMAIN = "wattcast"

CONF_LEAVE_OUT = "leave_out"
CONF_LIMIT = "limit_kw"
CONF_OPEN_METEO = "open_meteo"
CONF_THERMOMETER = "thermometer"
CONF_WEATHER = "weather"
CONF_CALENDAR = "calendar"
CONF_HOLIDAYS = "holidays"
CONF_STATISTICS = "statistics"  # a section, which holds the next three
CONF_ADD = "add"
CONF_SOLAR = "solar"
CONF_SUBTRACT = "subtract"

FIVE_MINUTES = 300
QUARTER_SECONDS = 900
HOUR_SECONDS = 3600
DAY_SECONDS = 86_400
HISTORY_SECONDS = 730 * DAY_SECONDS  # as much as the bundled models read
