"""The prices of European calls and puts, by the formula of Black and Scholes.

pykern run kernels/options.py call=zeros:99 put=zeros:99 spot=linspace:5,30,99 strike=20 years=1 rate=0.02 sigma=0.3
"""

from math import erf, exp, log, sqrt

from pykern import Array, f64, global_id, kernel


def normal_cdf(x):
    return 0.5 * (1 + erf(x / sqrt(2)))


@kernel
def options(call: Array[f64], put: Array[f64], spot: Array[f64], strike: f64, years: f64, rate: f64, sigma: f64):
    i = global_id(0)
    spread = sigma * sqrt(years)
    d1 = (log(spot[i] / strike) + (rate + sigma**2 / 2) * years) / spread
    d2 = d1 - spread
    discounted = strike * exp(-rate * years)
    call[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d2)
    put[i] = discounted * normal_cdf(-d2) - spot[i] * normal_cdf(-d1)
