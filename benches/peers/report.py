"""The race's table, ratios and chart."""

from pathlib import Path
from statistics import geometric_mean

OURS = "pykern"
UNCHECKED = "pykern, checks off"
FAST = "pykern, fast"

# Milliseconds by job, and then by contender.
Times = dict[str, dict[str, float]]


def _names(times: Times) -> list[str]:
    return list(dict.fromkeys(name for row in times.values() for name in row))


def _peers(times: Times) -> list[str]:
    return [name for name in _names(times) if not name.startswith(OURS)]


def _against_best(times: Times) -> dict[str, tuple[float, str]]:
    """For each job, our speed as a multiple of the best peer's, and that peer."""
    ratios = {}
    for job, row in times.items():
        if OURS in row and (peers := [name for name in _peers(times) if name in row]):
            best = min(peers, key=row.__getitem__)
            ratios[job] = (row[best] / row[OURS], best)
    return ratios


def _ratios(times: Times, slower: str, faster: str) -> list[float]:
    return [row[slower] / row[faster] for row in times.values() if slower in row and faster in row]


def table(times: Times) -> str:
    names, best = _names(times), _against_best(times)
    rows = [["Job, ms", *names, "Against the best peer"], ["---"] * (len(names) + 2)]
    for job, row in times.items():
        cells = [f"{row[name]:.3g}" if name in row else "failed" for name in names]
        rows.append([job, *cells, f"{best[job][0]:.2f}×" if job in best else ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def summary(times: Times) -> list[str]:
    """Geometric means over the jobs."""
    lines = []
    if best := [ratio for ratio, _ in _against_best(times).values()]:
        lines.append(f"Against the best peer of each job: {geometric_mean(best):.2f}×, and at least {min(best):.2f}×.")
        each = (f"{peer} {geometric_mean(_ratios(times, peer, OURS)):.1f}×" for peer in _peers(times))
        lines.append(f"Against each peer: {'; '.join(each)}.")
    if checked := _ratios(times, OURS, UNCHECKED):
        lines.append(f"With checks, it takes {geometric_mean(checked):.2f} of the time without.")
    if fast := _ratios(times, FAST, OURS):
        lines.append(f'With `fp="fast"`, it takes {geometric_mean(fast):.2f} of the time, and at most {max(fast):.2f}.')
    for runtime in _peers(times):
        if ours := _ratios(times, f"{OURS} on {runtime}", runtime):
            worst, rest = max(ours), sorted(ours)[:-1] or ours
            lines.append(
                f"On {runtime}, it takes {geometric_mean(ours):.2f} of the time of `jobs.cl`: "
                f"{worst:.2f} on its worst job, and {geometric_mean(rest):.2f} on the rest."
            )
    return lines


def draw(times: Times, path: Path) -> None:
    import matplotlib.pyplot as plt

    best = dict(sorted(_against_best(times).items(), key=lambda item: item[1]))
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pykern", "font.family": "sans-serif"}):
        figure, axes = plt.subplots(figsize=(7.5, 0.9 + 0.27 * len(best)), layout="constrained")
        bars = axes.barh(list(best), [ratio for ratio, _ in best.values()], color="#2b6cb0")
        axes.bar_label(bars, [f"{ratio:.2f}× {peer}" for ratio, peer in best.values()], padding=4, fontsize=9)
        axes.axvline(1, color="#c05621", linewidth=1)
        axes.margins(x=0.3, y=0.01)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel("pykern's speed, checks on, as a multiple of the best peer's on that job")
        figure.savefig(path, metadata={"Date": None, "Creator": None})
