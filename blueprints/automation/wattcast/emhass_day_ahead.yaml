blueprint:
  name: Plan the day with EMHASS and wattcast
  description: >-
    Runs EMHASS's day-ahead optimisation with wattcast's forecast of the load. While there is no forecast,
    EMHASS is not run and keeps its last plan.
  domain: automation
  input:
    time:
      name: Time
      description: When to plan, each day.
      default: "05:30:00"
      selector:
        time:
    command:
      name: REST command
      description: The command that posts its `parameters` to EMHASS, as in wattcast's documentation.
      default: rest_command.wattcast_emhass
      selector:
        text:
    parameters:
      name: Other parameters
      description: EMHASS's other runtime parameters, such as prices or pv_power_forecast. They may be templates.
      default: {}
      selector:
        object:

triggers:
  - trigger: time
    at: !input time

actions:
  # EMHASS averages quarters into its own step, so these suit any step of 15 minutes or more.
  - action: wattcast.get_forecast
    data: {format: emhass, step_minutes: 15}
    response_variable: forecast
  - variables:
      parameters: !input parameters
  - action: !input command
    data:
      parameters: "{{ dict(parameters, **forecast) }}"
    response_variable: reply
  - if: "{{ reply.status >= 400 }}"
    then:
      - {stop: EMHASS made no plan. Its log says why., error: true}
