# The texts of the add-on's settings. The Supervisor looks for this folder beside config.yaml.
configuration:
  api_key:
    name: Key
    description: Requests must carry this key. The integration gets it by itself. Set one before you open the port.
  weather_key:
    name: Open-Meteo key
    description: Only for a paid plan.
  weather_url:
    name: Weather server
    description: The address of your own Open-Meteo server, or off to refuse all fetching of weather.
network:
  8000/tcp: The page and the API. Home Assistant reaches them without this.
