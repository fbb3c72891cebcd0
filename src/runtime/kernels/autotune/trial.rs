//! Compares two forms by the times of launches that are alike, which they take in turns.

use std::time::Duration;

use crate::tuning;

#[derive(Default)]
pub struct Trial {
    /// A hash of the sizes that are being compared.
    launch: u64,
    incumbent: Vec<Duration>,
    challenger: Vec<Duration>,
}

impl Trial {
    pub fn is_challengers_turn(&self, launch: u64) -> bool {
        launch == self.launch && self.challenger.len() < self.incumbent.len()
    }

    /// Gives whether the challenger has won, once that is clear.
    pub fn note(&mut self, launch: u64, by_challenger: bool, time: Duration) -> Option<bool> {
        if launch != self.launch && self.challenger.is_empty() {
            *self = Trial { launch, ..Trial::default() };
        }
        if launch == self.launch {
            if by_challenger { &mut self.challenger } else { &mut self.incumbent }.push(time);
        }
        // Noise only adds time, so the least is the truest.
        let (theirs, ours) = (self.incumbent.iter().min()?, self.challenger.iter().min()?);
        let (ratio, runs) = (ours.div_duration_f64(*theirs), self.challenger.len());
        let is_clear = runs >= 2 && !(1.0 / tuning::CLEAR_RATIO..tuning::CLEAR_RATIO).contains(&ratio);
        (is_clear || runs >= tuning::TRIAL_LAUNCHES).then_some(ratio < tuning::WINNING_RATIO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict and the launches that it took, where launches cycle through these sizes and take so long for each unit.
    fn judge(sizes: &[u64], incumbent: u64, challenger: u64) -> Option<(bool, usize)> {
        let mut trial = Trial::default();
        sizes.iter().cycle().take(100).enumerate().find_map(|(earlier, &size)| {
            let by_challenger = trial.is_challengers_turn(size);
            let time = Duration::from_micros(size * if by_challenger { challenger } else { incumbent });
            Some((trial.note(size, by_challenger, time)?, earlier + 1))
        })
    }

    #[test]
    fn a_clear_difference_is_settled_soon_and_a_slight_one_changes_nothing() {
        assert_eq!(judge(&[1], 100, 50), Some((true, 4)));
        assert_eq!(judge(&[1], 100, 300), Some((false, 4)));
        assert_eq!(judge(&[1], 100, 85), Some((true, 2 * tuning::TRIAL_LAUNCHES)));
        assert_eq!(judge(&[1], 100, 97), Some((false, 2 * tuning::TRIAL_LAUNCHES)));
    }

    #[test]
    fn launches_of_different_sizes_are_never_compared() {
        assert_eq!(judge(&[10, 1], 100, 300), None);
        assert!(judge(&[10, 10, 1], 100, 300).is_some_and(|(has_won, _)| !has_won));
    }
}
