get_forecast:
  fields:
    format:
      default: plain
      selector:
        select:
          options: [plain, emhass, eos, predbat]
          translation_key: format
    step_minutes:
      default: "60"
      selector:
        select:
          options: ["15", "30", "60"]
