//! The few statistical functions that a diff needs.

use std::f64::consts::FRAC_PI_2;

/// Not a number without values.
pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Of one value or more.
pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// The value that Student's t passes, up or down, with this probability.
pub(super) fn critical_t(probability: f64, freedom: u32) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..40 {
        let angle = (low + high) / 2.0;
        *(if 1.0 - inside(angle, freedom) > probability { &mut low } else { &mut high }) = angle;
    }
    f64::from(freedom).sqrt() * high.tan()
}

/// The probability that |t| is below √freedom · tan(angle): a finite series in the angle's cosine.
fn inside(angle: f64, freedom: u32) -> f64 {
    let ((sin, cos), is_odd) = (angle.sin_cos(), freedom % 2 == 1);
    let (mut sum, mut term) = (0.0, if is_odd { cos } else { 1.0 });
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * f64::from(power + 1) / f64::from(power + 2);
    }
    if is_odd { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
}

#[cfg(test)]
mod tests {
    #[test]
    fn critical_values_are_those_of_the_tables() {
        for (probability, freedom, t) in
            [(0.05, 1, 12.706), (0.05, 2, 4.303), (0.01, 5, 4.032), (0.001, 14, 4.140)]
        {
            assert!((super::critical_t(probability, freedom) - t).abs() < 1e-3, "{probability}, {freedom}");
        }
    }
}
