//! The Kohn–Clynes model of the light reflex (Czajka, section V.B), and its derivatives.

use serde::Serialize;

use crate::numeric::decay;

/// The two inertias of the upper channel are kept this far apart, relatively. That reproduces the paper's formula
/// for `T1 = T2` to six digits, with no branch and no cancellation.
const LEAST_SEPARATION: f64 = 1e-3;

/// The seven parameters φ of equation 1. Times are in seconds, and gains in shares of the resting size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Parameters {
    /// The gain of the upper, transient channel.
    pub kr: f64,
    /// Its shorter time constant.
    pub t1: f64,
    /// Its longer time constant.
    pub t2: f64,
    /// Its delay.
    pub tau1: f64,
    /// The gain of the lower, sustained channel.
    pub ki: f64,
    /// Its time constant.
    pub t3: f64,
    /// Its delay.
    pub tau2: f64,
}

/// A value of the model, with its derivative by each parameter that it depends on.
pub(super) type Slopes<const N: usize> = (f64, [f64; N]);

impl Parameters {
    /// The parameters in the paper's order.
    pub fn to_array(self) -> [f64; 7] {
        [self.kr, self.t1, self.t2, self.tau1, self.ki, self.t3, self.tau2]
    }

    pub(super) fn from_array([kr, t1, t2, tau1, ki, t3, tau2]: [f64; 7]) -> Self {
        Self { kr, t1, t2, tau1, ki, t3, tau2 }
    }

    /// Equation 1: the relative change in size at `t_s` after a light that lasts `light_s`, or stays on.
    pub fn response(&self, t_s: f64, light_s: Option<f64>) -> f64 {
        self.curve().at(t_s, light_s).0
    }

    #[inline(always)]
    pub(super) fn curve(&self) -> Curve {
        let (mean, half_gap) = ((self.t1 + self.t2) / 2.0, (self.t2 - self.t1) / 2.0);
        let half_gap = half_gap.abs().max(LEAST_SEPARATION * mean).copysign(half_gap);
        Curve {
            parameters: *self,
            rates: [1.0 / (mean - half_gap), 1.0 / (mean + half_gap), 1.0 / self.t3],
            per_gap: 0.5 / half_gap,
        }
    }
}

/// Parameters with their reciprocals worked out, ready to be evaluated at many times.
pub(super) struct Curve {
    parameters: Parameters,
    /// 1/T1, 1/T2 and 1/T3.
    rates: [f64; 3],
    /// 1/(T2 − T1).
    per_gap: f64,
}

impl Curve {
    /// Equation 1. When the light goes off only the lower channel answers, with the opposite sign.
    #[inline(always)]
    pub(super) fn at(&self, t_s: f64, light_s: Option<f64>) -> Slopes<7> {
        let (upper, [kr, t1, t2, tau1]) = self.upper(t_s);
        let (on, [ki, t3, tau2]) = self.lower(t_s);
        let (off, back) = match light_s {
            Some(light_s) => self.lower(t_s - light_s),
            None => (0.0, [0.0; 3]),
        };
        (upper + on - off, [kr, t1, t2, tau1, ki - back[0], t3 - back[1], tau2 - back[2]])
    }

    /// `y_upper`, which is zero until its delay.
    #[inline(always)]
    fn upper(&self, t_s: f64) -> Slopes<4> {
        let (Parameters { kr, tau1, .. }, [rate1, rate2, _]) = (self.parameters, self.rates);
        let (since, has_begun) = if t_s > tau1 { (t_s - tau1, 1.0) } else { (0.0, 0.0) };
        let (first, second) = (decay(since * rate1), decay(since * rate2));
        let shape = (first - second) * self.per_gap;
        let gain = kr * self.per_gap;
        let by_t1 = gain * (shape + first * since * rate1 * rate1);
        let by_t2 = -gain * (shape + second * since * rate2 * rate2);
        (kr * shape, [shape, by_t1, by_t2, has_begun * gain * (first * rate1 - second * rate2)])
    }

    /// `y_lower`, which is zero until its delay.
    #[inline(always)]
    fn lower(&self, t_s: f64) -> Slopes<3> {
        let (Parameters { ki, tau2, .. }, rate) = (self.parameters, self.rates[2]);
        let (since, has_begun) = if t_s > tau2 { (t_s - tau2, 1.0) } else { (0.0, 0.0) };
        let left = decay(since * rate);
        (ki * (left - 1.0), [left - 1.0, ki * left * since * rate * rate, has_begun * ki * left * rate])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TYPICAL: [f64; 7] = [0.2, 0.15, 0.6, 0.22, 0.3, 0.8, 0.31];

    #[test]
    fn the_jacobian_matches_finite_differences() {
        for (t_s, light_s) in [(0.1, None), (0.27, None), (0.9, None), (1.4, Some(0.5))] {
            let (_, slopes) = Parameters::from_array(TYPICAL).curve().at(t_s, light_s);
            for (index, slope) in slopes.into_iter().enumerate() {
                let nudged = |by: f64| {
                    let mut values = TYPICAL;
                    values[index] += by;
                    Parameters::from_array(values).response(t_s, light_s)
                };
                assert!((slope - (nudged(1e-5) - nudged(-1e-5)) / 2e-5).abs() < 1e-5, "parameter {index} at {t_s}");
            }
        }
    }

    #[test]
    fn equal_time_constants_give_the_papers_limit() {
        let equal = Parameters { kr: 0.5, t1: 0.3, t2: 0.3, tau1: 0.2, ki: 0.0, t3: 1.0, tau2: 0.2 };
        let printed = -0.5 / 0.09 * 0.6 * (-0.6f64 / 0.3).exp();
        assert!((equal.response(0.8, None) - printed).abs() < 1e-6);
    }

    #[test]
    fn the_pupil_is_still_until_the_delay_and_returns_after_the_light() {
        let parameters = Parameters::from_array(TYPICAL);
        assert_eq!(parameters.response(0.2, None), 0.0);
        assert!((parameters.response(30.0, None) + 0.3).abs() < 1e-9);
        assert!(parameters.response(30.0, Some(1.0)).abs() < 1e-9);
    }
}
