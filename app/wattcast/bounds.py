"""What counts as plausible, in a request and in a file alike."""

COLDEST_C, HOTTEST_C = -90, 60
FIRST_YEAR, LAST_YEAR = 1900, 2200
