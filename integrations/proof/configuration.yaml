# The home in which the proof runs. Its weather rises by one degree Celsius an hour, from zero.
homeassistant:
  time_zone: Europe/Amsterdam
  unit_system: us_customary
  packages: !include_dir_named packages
recorder:
logger:
  default: warning
  logs:
    homeassistant.components.rest_command: debug
template:
  - weather:
      - name: Fahrenheit
        condition: sunny
        humidity: "50"
        temperature: "32"
        temperature_unit: °F
        forecast_hourly: >-
          [{% for hour in range(48) %}
          {{ {'datetime': ((now().timestamp() // 3600 + hour) * 3600) | timestamp_local, 'temperature': 32 + 1.8 * hour} }},
          {% endfor %}]
      - name: No hourly forecast
        condition: sunny
        humidity: "50"
        temperature: "32"
