"""A meter's files -> hourly energy and notes."""

from wattcast.meters.plain import plain_csv
from wattcast.meters.reader import read_meter
from wattcast.meters.types import MeterFile, MeterHours, ReadOptions, Understood

__all__ = ["MeterFile", "MeterHours", "ReadOptions", "Understood", "plain_csv", "read_meter"]
