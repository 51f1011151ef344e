"""Reads {"city": NAME} on stdin and prints the weather there.

Weather data by Open-Meteo.com (CC BY 4.0), whose free API is for non-commercial use.
"""

import json
import os
import sys
from typing import Any
from urllib.parse import urlencode
from urllib.request import urlopen

PLACES = os.environ.get("PLACES_URL", "https://geocoding-api.open-meteo.com/v1/search")
FORECAST = os.environ.get("FORECAST_URL", "https://api.open-meteo.com/v1/forecast")
MEASURES = {"temperature_2m": "temperature", "precipitation": "precipitation", "wind_speed_10m": "wind"}


def get(url: str, **query: object) -> Any:
    try:
        with urlopen(f"{url}?{urlencode(query)}", timeout=10) as response:
            return json.load(response)
    except (OSError, ValueError) as error:
        sys.exit(f"The weather service failed: {error}")


def weather(city: str) -> str:
    places = get(PLACES, name=city, count=1).get("results")
    if not places:
        # A failure's text goes to the model, so it says what to try next.
        sys.exit(f"No city is named {city!r}. Give its name in English, without the country.")
    place = places[0]
    now = get(FORECAST, latitude=place["latitude"], longitude=place["longitude"], current=",".join(MEASURES))
    readings = (f"{label} {now['current'][key]} {now['current_units'][key]}" for key, label in MEASURES.items())
    return f"{place['name']} ({place.get('country', 'country unknown')}): {', '.join(readings)}"


if __name__ == "__main__":
    sys.stdout.buffer.write(weather(json.load(sys.stdin.buffer)["city"]).encode())
