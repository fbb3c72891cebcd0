//! A profile as a table for people to read.

use std::fmt;
use std::time::Duration;

use super::measured::Profile;
use super::row::ProfileRow;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = self.rows();
        let total = rows.iter().fold(ProfileRow { name: "total".into(), ..ProfileRow::default() }, |sum, row| {
            let (calls, bytes) = (sum.calls + row.calls, sum.bytes.saturating_add(row.bytes));
            let (device_time, compile_time) = (sum.device_time + row.device_time, sum.compile_time + row.compile_time);
            ProfileRow { calls, bytes, device_time, compile_time, ..sum }
        });
        let whole = total.device_time.as_secs_f64().max(f64::MIN_POSITIVE);
        rows.push(total);
        let head = ["name", "device", "calls", "device time", "share", "bytes moved", "compile time"].map(String::from);
        let cells = |row: ProfileRow| {
            let (time, compile_time) = (duration(row.device_time), duration(row.compile_time));
            let share = format!("{:.0}%", 100.0 * row.device_time.as_secs_f64() / whole);
            let bytes = scaled(row.bytes as f64, ["B", "kB", "MB", "GB", "TB"]);
            [row.name, row.device, row.calls.to_string(), time, share, bytes, compile_time]
        };
        let lines: Vec<_> = [head].into_iter().chain(rows.into_iter().map(cells)).collect();
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        for (number, line) in lines.iter().enumerate() {
            let gap = if number > 0 { "\n" } else { "" };
            // Padded by hand, since a formatter refuses a very long name's width.
            let padding = |column: usize| " ".repeat(widths[column] - line[column].chars().count());
            write!(f, "{gap}{}{}  {}{}", line[0], padding(0), line[1], padding(1))?;
            (2..line.len()).try_for_each(|column| write!(f, "  {}{}", padding(column), line[column]))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn duration(time: Duration) -> String {
    if time.is_zero() { "-".into() } else { scaled(time.as_nanos() as f64, ["ns", "µs", "ms", "s"]) }
}

/// To three digits, in units that are each a thousand of the last.
fn scaled<const N: usize>(value: f64, units: [&str; N]) -> String {
    // Each bound is the least number that would round up to one more digit.
    let step = (0..N).find(|&step| value < 999.5 * 1e3_f64.powi(step as i32)).unwrap_or(N - 1);
    let value = value / 1e3_f64.powi(step as i32);
    let decimals = if step == 0 { 0 } else { usize::from(value < 9.995) + usize::from(value < 99.95) };
    format!("{value:.decimals$} {}", units[step])
}
