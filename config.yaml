# The Home Assistant add-on. The Supervisor builds the Dockerfile beside this file with this folder as its
# context, so the file cannot move into a folder of its own.
name: wattcast
slug: wattcast
version: "0.2.0"
description: Forecasts of your electricity use, for dashboards and battery planners
arch: [amd64, aarch64]
startup: services  # before Home Assistant, which asks for a forecast as it starts
environment:
  WATTCAST_SUPERVISOR: http://supervisor
discovery: [wattcast]
ingress: true
ingress_port: 8000
ingress_stream: true  # or the Supervisor holds each upload in memory
panel_icon: mdi:chart-line
ports:
  8000/tcp: null
options: {}
schema:
  api_key: password?
  weather_key: password?
  weather_url: str?
