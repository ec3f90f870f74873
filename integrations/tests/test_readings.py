"""Counters as the recorder writes them give the house's right use, or a gap."""

import random
from itertools import accumulate

import pytest
from custom_components.wattcast.counters import Role
from custom_components.wattcast.readings import Counter, house_readings, silent_counters

HOUR, SLOT, PER_HOUR, PER_DAY = 3600, 300, 12, 288


def is_dark(second):
    return not 7 * HOUR < second % (24 * HOUR) < 17 * HOUR


def slots(first_hour, stop_hour):
    return range(round(first_hour * PER_HOUR), round(stop_hour * PER_HOUR))


class Home:
    """Each flow's true kWh in every five minutes. Its counters have a row wherever they were available."""

    def __init__(self, days=12, short_term_days=0, has_panels=True):
        rng, self.length = random.Random(0), days * PER_DAY
        self.short_term_from, self.now = self.length - short_term_days * PER_DAY, self.length * SLOT
        self.use = [rng.uniform(0.02, 0.1) for _ in range(self.length)]
        lit = [
            has_panels and not is_dark(at * SLOT) and not is_dark((at + 1) * SLOT)
            for at in range(self.length)
        ]
        self.flows = {"solar": (Role.SOLAR, [rng.uniform(0.03, 0.2) * it for it in lit])}
        self.connect()
        self.absent, self.frozen, self.tick = {}, set(), 1e-9

    def connect(self):
        net = [use - sun for use, sun in zip(self.use, self.flows["solar"][1], strict=True)]
        self.flows["import"] = Role.SUPPLY, [max(it, 0) for it in net]
        self.flows["export"] = Role.EXPORT, [max(-it, 0) for it in net]

    def add_device(self, name, kwh, running, role=Role.LEFT_OUT):
        self.flows[name] = role, [0] * self.length
        for at in running:
            self.flows[name][1][at] = kwh
            self.flows["import"][1][at] += kwh

    def counters(self):
        return [self.counter(name, *flow) for name, flow in self.flows.items()]

    def counter(self, name, role, flow):
        seen, absent, value = {}, set(self.absent.get(name, ())), 0
        for at, total in enumerate(accumulate(flow)):
            value = value if at in self.frozen else total // self.tick * self.tick
            if at not in absent:
                seen[at * SLOT] = value
        hourly = rises({start - start % HOUR: value for start, value in seen.items()})
        return Counter(
            name,
            role,
            hourly,
            rises({at: it for at, it in seen.items() if at >= self.short_term_from * SLOT}),
        )

    def readings(self):
        return house_readings(self.counters(), self.now, is_dark)

    def gaps(self):
        """Check every reading, and list the hours that have none. The first never has."""
        readings = self.readings()
        for start, end, kwh in readings:
            assert kwh == pytest.approx(sum(self.use[start // SLOT : end // SLOT]), abs=1e-6), start / HOUR
        return sorted(set(range(1, self.now // HOUR)) - {it.start // HOUR for it in readings})


def rises(values):
    return {
        at: value - before for (at, value), before in zip(values.items(), [0, *values.values()], strict=False)
    }


def test_hours_turn_to_quarters_where_the_short_term_statistics_reach():
    home = Home(short_term_days=2)
    assert home.gaps() == []
    lengths = [it.end - it.start for it in home.readings()]
    assert lengths == [HOUR] * (10 * 24) + [900] * (47 * 4)  # a first short row counts from zero


@pytest.mark.parametrize("short_term_days", [0, 2])
def test_downtime_is_a_gap_with_the_hours_in_which_it_began_and_ended(short_term_days):
    home = Home(short_term_days=short_term_days)
    home.frozen = set(slots(249.5, 253.25))
    assert home.gaps() == [249, 250, 251, 252, 253]


def test_downtime_is_found_beside_an_imported_counter():
    home = Home()
    imported = home.counter("inverter:solar", *home.flows.pop("solar"))
    home.frozen = set(slots(249.5, 253.25))
    hours = {it.start // HOUR for it in house_readings([*home.counters(), imported], home.now, is_dark)}
    assert sorted(set(range(1, 288)) - hours) == [249, 250, 251, 252, 253]


def test_an_idle_device_beside_an_imported_meter_is_no_downtime():
    home = Home(short_term_days=2, has_panels=False)
    imported = Counter("utility:import", Role.SUPPLY, home.counter("", *home.flows["import"]).hourly, {})
    car = home.counter("car", Role.LEFT_OUT, [0] * home.length)
    assert len(house_readings([imported, car], home.now, is_dark)) == 287


def test_a_short_downtime_across_the_hour_is_found_in_the_short_term_statistics():
    home = Home(short_term_days=2)
    home.frozen = set(slots(260.5, 261.25))
    assert home.gaps() == [260, 261]


@pytest.mark.parametrize("short_term_days", [0, 2])
def test_an_unavailable_meter_is_a_gap_and_not_a_spike(short_term_days):
    home = Home(short_term_days=short_term_days)
    home.absent["import"] = slots(258.5, 262.5)
    assert home.gaps() == [258, 259, 260, 261, 262]


def test_a_meter_that_has_just_gone_gives_no_quiet_last_hour():
    home = Home(short_term_days=2)
    home.absent["import"] = slots(287.5, 288)
    assert home.gaps() == [287]


def test_a_counter_that_did_not_move_while_it_was_away_costs_nothing():
    home = Home()
    home.absent["export"] = slots(42, 52)
    assert home.gaps() == []


@pytest.mark.parametrize("short_term_days", [0, 2])
def test_an_inverter_that_sleeps_costs_no_night_not_even_this_one(short_term_days):
    home = Home(short_term_days=short_term_days)
    home.absent["solar"] = [at for at in range(PER_HOUR, home.length) if is_dark(at * SLOT + 1)]
    assert home.gaps() == []


def test_an_inverter_that_fails_by_day_costs_its_daylight():
    home = Home()
    home.absent["solar"] = slots(37.5, 58.5)
    assert home.gaps() == [*range(37, 41), *range(55, 59)]


def test_panels_that_came_later_keep_the_history_before_them():
    home = Home()
    home.flows["solar"][1][: 3 * PER_DAY] = [0] * 3 * PER_DAY
    home.connect()
    home.absent["solar"] = slots(0, 5 * 24)  # they ran for two days before they were counted
    assert home.gaps() == list(range(3 * 24 + 6, 5 * 24 + 1))


def test_a_replaced_meter_hands_over_to_the_new_one():
    home = Home()
    home.flows["new import"] = home.flows["import"]
    home.absent = {"import": slots(105.5, 288), "new import": slots(0, 108.5)}
    assert home.gaps() == [105, 106, 107, 108]
    assert silent_counters(home.counters(), home.now) == []


def test_a_tariff_that_was_added_later_begins_the_history():
    home = Home(has_panels=False)
    home.flows["import"] = home.flows["other tariff"] = Role.SUPPLY, [it / 2 for it in home.use]
    home.absent["other tariff"] = slots(0, 100)
    assert home.gaps() == list(range(1, 101))


@pytest.mark.parametrize("role", [Role.LEFT_OUT, Role.SUBTRACTED])
def test_a_silent_counter_is_named_until_it_counts_as_retired(role):
    def with_it_gone_for(days):
        home = Home(days=days + 2, has_panels=False)
        home.add_device("heat pump", 0.05, range(2 * PER_DAY), role)
        home.absent["heat pump"] = range(2 * PER_DAY, home.length)
        return silent_counters(home.counters(), home.now), len(home.gaps())

    assert with_it_gone_for(4) == (["heat pump"], 4 * 24)
    assert with_it_gone_for(31) == ([], 2)


def test_a_silent_counter_that_is_subtracted_may_be_export_however_seldom_it_moves():
    home = Home(has_panels=False)
    home.add_device("other", 0.5, slots(20, 23), Role.SUBTRACTED)
    home.absent["other"] = slots(100, 288)
    assert silent_counters(home.counters(), home.now) == ["other"]


def home_with_a_car(short_term_days, away, charging):
    home = Home(short_term_days=short_term_days, has_panels=False)
    home.add_device("car", 0.5, [*slots(20, 23), *slots(140, 143), *charging])
    for at in slots(1, 2):  # the house's own busiest hour
        home.use[at] = home.flows["import"][1][at] = 0.1
    home.absent["car"] = away
    return home


@pytest.mark.parametrize("short_term_days", [0, 10])
@pytest.mark.parametrize(
    ("away", "charging", "gaps"),
    [
        (slots(150, 288), (), []),
        (slots(150, 288), slots(200, 203), [200, 201, 202]),
        (slots(150, 270), slots(270, 273), [269, 270]),
        (slots(150, 170), slots(160, 163), list(range(149, 171))),
        (slots(150, 152), slots(151, 151.25), [149, 150, 151, 152]),
    ],
    ids=["not charged", "charged unseen", "back to charge", "back with a jump", "away briefly"],
)
def test_a_car_that_is_away_counts_as_off_unless_there_is_a_sign_of_use(
    short_term_days, away, charging, gaps
):
    home = home_with_a_car(short_term_days, away, charging)
    assert home.gaps() == gaps
    assert silent_counters(home.counters(), home.now) == []


def test_a_car_that_is_there_only_while_it_charges_costs_just_the_hours_of_its_return():
    away = set(range(288 * PER_HOUR)) - {*slots(20, 23), *slots(140, 143)}
    assert home_with_a_car(0, away, ()).gaps() == [19, 20, 139, 140]


def test_a_counter_that_reports_late_gives_no_spike_and_nothing_below_zero():
    home = Home(has_panels=False)
    home.add_device("car", 0.5, slots(286, 287))
    home.flows["car"] = Role.LEFT_OUT, [0] * PER_HOUR + home.flows["car"][1][:-PER_HOUR]
    assert home.gaps() == [286, 287]


def test_panels_that_are_not_counted_are_left_for_the_service_to_point_out():
    home = Home()
    del home.flows["solar"]
    assert sum(it.kwh < 0 for it in home.readings()) > 50


def test_a_meter_of_whole_kwh_keeps_its_zeros():
    home = Home(short_term_days=2, has_panels=False)
    home.tick = 1
    readings = home.readings()
    assert [it.end - it.start for it in readings] == [HOUR] * 287
    assert sum(it.kwh for it in readings) == pytest.approx(sum(home.use[PER_HOUR:]), abs=1)


def test_a_meter_that_reports_once_an_hour_gives_hours():
    home = Home(short_term_days=2)
    home.frozen = {at for at in range(home.length) if at % PER_HOUR != 11}
    assert home.gaps() == []
    assert len(home.readings()) == 287
