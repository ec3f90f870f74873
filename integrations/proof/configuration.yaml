# The home in which the proof runs. Its weather rises by one degree Celsius an hour, from zero.
homeassistant:
  time_zone: Europe/Amsterdam
  country: NL
  latitude: 52.37
  longitude: 4.89
  unit_system: us_customary
  packages: !include_dir_named packages
recorder:
energy:
logger:
  default: warning
automation:
  - alias: Plan at 15
    use_blueprint:
      path: wattcast/emhass_day_ahead.yaml
      input:
        parameters: {optimization_time_step: 15, pv_power_forecast: "{{ [0] * 100 }}"}
  - alias: Plan at 30
    use_blueprint:
      path: wattcast/emhass_day_ahead.yaml
      input:
        parameters: {optimization_time_step: 30, pv_power_forecast: "{{ [0] * 100 }}"}
template:
  - weather:
      - name: Fahrenheit
        condition: sunny
        humidity: "50"
        temperature: "32"
        temperature_unit: °F
        forecast_hourly: >-
          [{% for hour in range(60) %}
          {{ {'datetime': ((now().timestamp() // 3600 + hour) * 3600) | timestamp_local, 'temperature': 32 + 1.8 * hour} }},
          {% endfor %}]
      - name: No hourly forecast
        condition: sunny
        humidity: "50"
        temperature: "32"
