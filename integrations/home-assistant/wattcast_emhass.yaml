# A Home Assistant package whose script has EMHASS plan the day with sensor.wattcast_load.
# Change the address to EMHASS's.
rest_command:
  wattcast_emhass:
    url: http://localhost:5000/action/dayahead-optim
    method: post
    content_type: application/json
    timeout: 120
    payload: "{{ parameters | to_json }}"

script:
  wattcast_plan_day:
    alias: Plan the day with EMHASS
    fields:
      parameters:
        description: EMHASS's other runtime parameters, such as prices or pv_power_forecast.
        selector: {object: }
    sequence:
      - if: "{{ not has_value('sensor.wattcast_load') }}"
        then:
          - {action: system_log.write, data: {message: EMHASS was not run. There is no fresh load forecast.}}
          - {stop: No forecast, error: true}
      - action: rest_command.wattcast_emhass
        data:
          parameters: >-
            {{ dict(parameters | default({}), load_power_forecast=state_attr('sensor.wattcast_load', 'emhass')) }}
