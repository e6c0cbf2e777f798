import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { dateIn, endOfDay, hasCome, isDate, isZone, parseDuration, parseTime } from "../../src/text/time.ts";

test("a date is a day of the calendar, written in full", () => {
  const written = ["2028-02-29", "2026-02-29", "2026-04-31", "2026-13-01", "2026-1-5", "2026-01-05 ", ""];
  expect(written.filter(isDate)).toEqual(["2028-02-29"]);
});

test("a zone is one that the IANA database names", () => {
  expect(["UTC", "Asia/Kolkata", "Mars/Olympus", "+02:00", ""].filter(isZone)).toEqual([
    "UTC",
    "Asia/Kolkata",
  ]);
  expect(() => dateIn("Mars/Olympus", new Date())).toThrow(/Mars\/Olympus.*not a time zone/);
});

test("a date follows the zone's clock through midnight and summer time", () => {
  expect(dateIn("Europe/London", new Date("2026-06-30T23:05Z"))).toBe("2026-07-01");
  expect(dateIn("Europe/London", new Date("2026-12-31T23:05Z"))).toBe("2026-12-31");
  expect(dateIn("UTC", new Date("2026-06-30T23:05Z"))).toBe("2026-06-30");
});

test("a day begins and ends by the zone's clock, even in the furthest zones", () => {
  const zones = fc.constantFrom("Pacific/Kiritimati", "Etc/GMT+12", "Asia/Kathmandu", "UTC");
  fc.assert(
    fc.property(zones, fc.integer({ min: -40, max: 90 }), (zone, halfHours) => {
      const now = new Date(Date.parse("2026-03-10") + halfHours * 1_800_000);
      expect(hasCome("2026-03-10", zone, now)).toBe(dateIn(zone, now) >= "2026-03-10");
      expect(now.getTime() >= endOfDay("2026-03-10", zone)).toBe(dateIn(zone, now) > "2026-03-10");
    }),
    { seed: 1, numRuns: 1500 },
  );
});

test.each([
  ["2026-09-05", "America/Santiago", "2026-09-06T04:00Z"],
  ["2026-04-04", "America/Santiago", "2026-04-05T04:00Z"],
  ["2026-03-28", "Europe/London", "2026-03-29T00:00Z"],
  ["2026-10-24", "Europe/London", "2026-10-24T23:00Z"],
])("%s ends once in %s, though the clocks change that night", (date, zone, end) => {
  expect(endOfDay(date, zone)).toBe(Date.parse(end));
});

test.each(["0001-01-01", "9999-12-31"])("a day as far off as %s still has an end", (date) => {
  for (const zone of ["UTC", "Asia/Tokyo"]) expect(endOfDay(date, zone)).toBe(Date.parse(date) + 86_400_000);
});

test("a distant day is judged without Intl", () => {
  const format = vi.spyOn(Intl, "DateTimeFormat");
  onTestFinished(() => format.mockRestore());
  const now = new Date("2026-03-10T12:00Z");
  expect([hasCome("2026-03-01", "Asia/Tokyo", now), hasCome("2026-03-20", "Asia/Tokyo", now)]).toEqual([
    true,
    false,
  ]);
  expect(format).not.toHaveBeenCalled();
});

test("a duration needs a unit", () => {
  expect(["90s", "1.5h", " 2D "].map(parseDuration)).toEqual([90_000, 5_400_000, 172_800_000]);
  for (const text of ["90", "-1h", "h", "3 years"]) expect(() => parseDuration(text)).toThrow(/like 90s/);
});

test("a time with no offset is UTC, and an impossible one is refused", () => {
  for (const text of [
    "2026-03-01",
    "2026-03-01 00:00",
    "2026-03-01T02:00:00+02:00",
    "2026-02-28T19:00-0500",
  ]) {
    expect(parseTime(text).toISOString()).toBe("2026-03-01T00:00:00.000Z");
  }
  for (const text of ["2026-02-30", "01/02/2026", "2026-03-01T25:00", "2026-03-01T10:00+99:00", "soon"]) {
    expect(() => parseTime(text)).toThrow(/is not a time/);
  }
});
