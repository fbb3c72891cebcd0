"""Scans along rows."""

from words import f32, f64, i32, ints, job, rand, u8, zeros

# A Butterworth low-pass at a fifth of the Nyquist frequency: b0, b1, b2, a1 and a2.
LOW_PASS = (0.06745527, 0.13491055, 0.06745527, -1.1429805, 0.4128016)


@job(lambda: ((2160,), [zeros(2160, 1919, dtype=i32), ints(256, 2160, 1919, dtype=u8)], 0))
def cumulative_sum(i, out, image):
    total = i32(0)
    for j in range(image.shape[1]):
        total += image[i, j]
        out[i, j] = total


@job(lambda: ((1003,), [zeros(1003, 2500), rand(1003, 2500), 0.05], 1e-5))
def moving_average(i, out, x, alpha):
    out[i, 0] = x[i, 0]
    for t in range(1, x.shape[1]):
        out[i, t] = alpha * x[i, t] + (1 - alpha) * out[i, t - 1]


@job(lambda: ((1500,), [zeros(1500, 1261, dtype=f64), 100 + (rand(1500, 1261, dtype=f64) - 0.5).cumsum(axis=1)], 1e-12))
def drawdown(i, out, prices):
    peak = 0.0
    for t in range(prices.shape[1]):
        peak = max(peak, prices[i, t])
        out[i, t] = 1.0 - prices[i, t] / peak


@job(lambda: ((64,), [zeros(64, 32768), rand(64, 32768) - 0.5, f32(LOW_PASS)], 1e-5))
def biquad(channel, filtered, audio, coefficients):
    b0, b1, b2 = coefficients[0], coefficients[1], coefficients[2]
    a1, a2 = coefficients[3], coefficients[4]
    z1 = z2 = f32(0.0)
    for n, sample in enumerate(audio[channel]):
        y = b0 * sample + z1
        z1 = b1 * sample - a1 * y + z2
        z2 = b2 * sample - a2 * y
        filtered[channel, n] = y


def rollouts(envs=1531, steps=999):
    rewards, values = rand(envs, steps, dtype=f64), rand(envs, steps + 1, dtype=f64, seed=2)
    done = u8(rand(envs, steps, seed=3) < 0.02)
    return (envs,), [zeros(envs, steps, dtype=f64), rewards, values, done, 0.99, 0.95], 1e-12


@job(rollouts)
def advantages(env, out, rewards, values, done, gamma, lam):
    """Generalised advantage estimation: a backward scan that starts again at the end of each episode."""
    running = 0.0
    for t in range(rewards.shape[1] - 1, -1, -1):
        if done[env, t]:
            running = rewards[env, t] - values[env, t]
        else:
            delta = rewards[env, t] + gamma * values[env, t + 1] - values[env, t]
            running = delta + gamma * lam * running
        out[env, t] = running
