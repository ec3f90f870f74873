# The Home Assistant add-on. The Supervisor builds the Dockerfile beside this file with this folder as its
# context, so the file cannot move into a folder of its own.
name: wattcast
slug: wattcast
version: "0.2.0"
description: Hourly forecasts of your electricity use, for battery planners
arch: [amd64, aarch64]
startup: services  # before Home Assistant, which asks for a forecast as it starts
ports:
  8000/tcp: null
ports_description:
  8000/tcp: The page and the API. Home Assistant reaches them without this.
