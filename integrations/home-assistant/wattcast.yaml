# A Home Assistant package that keeps wattcast's forecast in sensor.wattcast_load.
# Change the address and the lines under "Your home". docs/home-assistant.md explains them.
rest_command:
  wattcast:
    url: http://local-wattcast:8000/forecast?format={{ format }}
    # headers: {Authorization: !secret wattcast_authorization}
    method: post
    content_type: application/json
    payload: "{{ request | to_json }}"

automation wattcast:
  - id: wattcast_forecast
    alias: Wattcast forecast
    variables:
      # Your home. Energy sensors, as on the Energy dashboard: the load is `add` less `subtract`.
      add: [sensor.grid_import, sensor.solar_production, sensor.battery_discharge]
      subtract: [sensor.grid_export, sensor.battery_charge, sensor.car_charger]
      country: ""  # for holidays, such as NL or DE-BY
      thermometer: ""  # such as sensor.outdoor_temperature
      weather: ""  # such as weather.forecast_home
    triggers:
      - {trigger: time_pattern, minutes: 2}  # the recorder has closed the last hour by then
      - {trigger: homeassistant, event: start}
    actions:
      - variables:
          # Four weeks of readings, and the hour before them to show whether they follow a gap.
          first: "{{ (now().timestamp() // 3600 - 673) | int * 3600 }}"
      - action: recorder.get_statistics
        data:
          statistic_ids: "{{ (add + subtract + [thermometer]) | select | list }}"
          start_time: "{{ first | timestamp_utc }}"
          period: hour
          types: [change, mean]
          units: {energy: kWh, temperature: °C}
        response_variable: recorded
      - if: "{{ weather != '' and has_value(weather) }}"
        then:
          - action: weather.get_forecasts
            target: {entity_id: "{{ weather }}"}
            data: {type: hourly}
            response_variable: outlook
            continue_on_error: true
      - variables:
          readings: >-
            {% set ns = namespace(sensors=[]) %}
            {% for id in add + subtract %}
              {% set rows = recorded.statistics.get(id, []) | selectattr('change', 'defined') | list %}
              {% set starts = rows | map(attribute='start') | map('as_timestamp') | map('int') %}
              {% set ns.sensors = ns.sensors + [dict(zip(starts, rows | map(attribute='change')))] %}
            {% endfor %}
            [{% for hour in range(first + 3600, first + 673 * 3600, 3600) -%}
              {#- The change after a gap holds the whole gap's energy, so the hour before must be there too. -#}
              {%- set kwh = ns.sensors | select('contains', hour - 3600) | select('contains', hour) | map(attribute=hour) | list -%}
              {{ (kwh[:add | count] | sum - kwh[add | count:] | sum) | round(4) if kwh | count == ns.sensors | count else none }},
            {%- endfor %}]
          temperature: >-
            {% set ns = namespace(pairs=[]) %}
            {% for row in (outlook | default({})).get(weather, {}).get('forecast', []) if row.get('temperature') is number %}
              {% set celsius = (row.temperature - 32) / 1.8 if is_state_attr(weather, 'temperature_unit', '°F') else row.temperature %}
              {% set ns.pairs = ns.pairs + [(as_timestamp(row.datetime) // 3600 * 3600, celsius)] %}
            {% endfor %}
            {% set rows = recorded.statistics.get(thermometer, []) | selectattr('mean', 'defined') | list %}
            {% set known = dict(ns.pairs + zip(rows | map(attribute='start') | map('as_timestamp'), rows | map(attribute='mean')) | list) %}
            [{% for hour in range(1, 673 + 56) %}{{ known.get(first + hour * 3600) }},{% endfor %}]
          request:
            readings: "{{ readings }}"
            temperature: "{{ temperature }}"
            start: "{{ (first + 3600) | timestamp_utc }}"
            timezone: "{{ now().tzinfo }}"
            country: "{{ country or none }}"
            hours: 55  # Predbat's plan, and the six hours for which the sensor keeps a forecast
      - {action: rest_command.wattcast, data: {format: emhass, request: "{{ request }}"}, response_variable: emhass}
      - {action: rest_command.wattcast, data: {format: predbat, request: "{{ request }}"}, response_variable: predbat}
      - if: "{{ emhass.status == predbat.status == 200 }}"
        then:
          - event: wattcast_forecast
            event_data:
              issued: "{{ now().isoformat() }}"
              emhass: "{{ emhass.content.load_power_forecast }}"
              predbat: "{{ predbat.content }}"
        else:
          - {action: system_log.write, data: {message: "wattcast gave no forecast: {{ predbat.content }}"}}

template:
  - triggers:
      - {trigger: event, event_type: wattcast_forecast, id: new}
      - {trigger: time_pattern, minutes: "*"}  # ages the forecast even if the automation fails
    variables:
      held: "{{ trigger.event.data if trigger.id == 'new' else dict(states.sensor.wattcast_load.attributes) }}"
    sensor:
      - name: Wattcast load  # `held` needs its entity ID to stay sensor.wattcast_load
        unique_id: wattcast_load
        device_class: power
        unit_of_measurement: W
        availability: "{{ now().timestamp() - as_timestamp(held.get('issued'), 0) < 6 * 3600 }}"
        state: >-
          {% for start, watts in held.emhass.items() if 0 <= now().timestamp() - as_timestamp(start) < 3600 %}{{ watts }}{% endfor %}
        attributes:
          issued: "{{ held.issued }}"
          emhass: "{{ held.emhass }}"
          predbat: "{{ held.predbat }}"
