"""Scans along rows."""

import math

import numpy as np

from words import f64, i32, ints, job, rand, u8, zeros


def wrapped_phases(rows=700, samples=2001):
    phases = (rand(rows, samples, dtype=f64) * 2 - 0.6).cumsum(axis=1)
    return (rows,), [zeros(rows, samples, dtype=f64), (phases + np.pi) % (2 * np.pi) - np.pi], 1e-12


def scanlines(rows=1400, width=1728):
    """Runs that are twelve pixels long on average."""
    page = u8((rand(rows, width) < 1 / 12).cumsum(axis=1) % 2)
    return (rows,), [zeros(rows, width + 1, dtype=i32), page], 0


def daily_closes(tickers=600, days=1511):
    closes = 200 + (ints(201, tickers, days) - 100).cumsum(axis=1) / 100
    return (tickers,), [zeros(tickers, days, dtype=f64), closes, 20], 1e-8


@job(wrapped_phases)
def unwrap_phase(row, unwrapped, phase):
    correction = 0.0
    unwrapped[row, 0] = phase[row, 0]
    for t in range(1, phase.shape[1]):
        jump = phase[row, t] - phase[row, t - 1]
        if jump > math.pi:
            correction -= 2 * math.pi
        elif jump < -math.pi:
            correction += 2 * math.pi
        unwrapped[row, t] = phase[row, t] + correction


@job(scanlines)
def run_lengths(y, runs, page):
    """Column 0 gets the number of runs, and the next columns their lengths."""
    count = 0
    length = 1
    for x in range(1, page.shape[1]):
        if page[y, x] == page[y, x - 1]:
            length += 1
        else:
            count += 1
            runs[y, count] = length
            length = 1
    runs[y, count + 1] = length
    runs[y, 0] = count + 1


@job(daily_closes)
def rolling_deviation(ticker, deviation, closes, window):
    """Keeps running sums over the window, and gives zero until it is full."""
    prices = closes[ticker]
    total = 0.0
    total_sq = 0.0
    for day in range(len(prices)):
        total += prices[day]
        total_sq += prices[day] ** 2
        if day >= window:
            old = prices[day - window]
            total -= old
            total_sq -= old**2
        if day >= window - 1:
            variance = (total_sq - total * total / window) / (window - 1)
            deviation[ticker, day] = math.sqrt(max(variance, 0.0))
        else:
            deviation[ticker, day] = 0.0
