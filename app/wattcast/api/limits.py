"""What the service takes. docs/operations.md states these; files have theirs in `wattcast.meters.limits`."""

MIB = 1 << 20

MAX_FORECAST_BYTES = 4 * MIB  # ten years of hourly readings
MAX_BATCH_BYTES = 256 * MIB
MAX_BATCH = 10_000
MAX_BATCH_VALUES = 16_000_000  # a full batch with four weeks of readings and five of temperatures
MAX_BATCH_ANSWER_NUMBERS = 20_000_000
MAX_REPLAYED_DAYS = 731
MAX_REPLAYED_NUMBERS = 5_000_000  # for each model
MAX_FILE_BYTES = 512 * MIB
MAX_HELD_BYTES = 1024 * MIB  # of all the bodies that one server process holds
MAX_WAITING_JOBS = 32  # files and large batches
MAX_HEADER_BYTES = 64 * 1024
MAX_NOTES_BYTES = 3 * 1024  # nginx refuses an answer whose headers pass 4 KiB
STALL_SECONDS = 10
MIN_PROGRESS_BYTES = 16 * 1024  # in that time, unless a request began or ended
