# A program as a tool. It needs Python 3, and no key:
#   usho run --team examples/weather/team.yaml "Is it warmer in Lima or in Osaka?"
coordinator:
  instructions: Look up the weather for each city that the task names, then answer from the results.
  tools: [weather]
tools:
  weather:
    description: The weather now in one city.
    command: [python3, weather.py]
    parameters:
      type: object
      properties:
        city: {type: string, description: "The city's name in English, without its country."}
      required: [city]
    effect: read
    timeout: 30s
