//! Which models may judge, and at which operating points. The service and the command line both obey this.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::CallKind;
use crate::error::fail;
use crate::model::{Kind, Model, SIMULATED_RIG, TrainedOn};
use crate::rates::Target;
use crate::store::Catalogue;
use crate::verify::{Judge, Options};
use crate::{Code, Error, Result};

/// A model that turns away more real people than this calls most of them attacks, and is broken.
const MOST_NPCER: f64 = 0.5;
/// The operating points that people most often want besides the default.
const COMMON_TARGETS: [Target; 5] =
    [Target::Apcer(0.01), Target::Apcer(0.02), Target::Apcer(0.05), Target::Npcer(0.02), Target::Npcer(0.05)];

/// The operator's limits on models.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// The highest APCER that an operating point may have.
    pub max_apcer: f64,
    /// Whether models that were trained on simulation may judge.
    pub allow_simulated: bool,
}

/// By default a caller may choose no operating point that lets through more than one attack in twenty.
const DEFAULT_MAX_APCER: f64 = 0.05;

impl Default for Policy {
    fn default() -> Self {
        Self { max_apcer: DEFAULT_MAX_APCER, allow_simulated: false }
    }
}

impl Policy {
    /// The judge that `model` makes at `target`, if that is allowed.
    pub(crate) fn judge(
        &self,
        catalogue: &Catalogue,
        model: Arc<Model>,
        target: Target,
        options: Options,
    ) -> Result<Judge> {
        self.check_model(&model).map_err(|error| error.in_field("model"))?;
        if model.default_point().apcer.is_none() && !catalogue.has_consent(&model) {
            let problem = "its APCER is unknown, and no operator has accepted that by activating it";
            return Err(Error::new(Code::Forbidden, problem).in_field("model"));
        }
        if let Target::Apcer(asked) = target {
            self.check_apcer(Some(asked))?;
        }
        let judge = Judge::new(model, target, options)?;
        let (point, default) = (judge.operating_point(), judge.model().default_point());
        if point.apcer.is_none() && point.threshold < default.threshold {
            let problem =
                "the model's APCER is unknown, so no threshold below its default can be held to the operator's limit";
            return Err(Error::new(Code::OperatingPointRefused, problem).in_field("operating_point"));
        }
        self.check_apcer(point.apcer).map(|()| judge)
    }

    /// The common operating points at which `model` may judge.
    pub(super) fn suggested_points(&self, catalogue: &Catalogue, model: &Arc<Model>) -> Vec<String> {
        let is_allowed = |target: &Target| self.judge(catalogue, model.clone(), *target, Options::default()).is_ok();
        COMMON_TARGETS.into_iter().filter(is_allowed).map(|target| target.to_string()).collect()
    }

    /// Refuses to make `model` the one that answers calls that choose nothing, unless it could.
    pub(crate) fn check_activation(
        &self,
        catalogue: &Catalogue,
        model: &Model,
        accepts_unknown_apcer: bool,
    ) -> Result<()> {
        let (name, apcer) = (model.name(), model.default_point().apcer);
        if name == SIMULATED_RIG {
            fail!(Conflict, "{name} says nothing of a real rig, so it answers only when a call names it");
        }
        self.check_model(model)?;
        if apcer.is_none() && !catalogue.has_consent(model) && !accepts_unknown_apcer {
            fail!(
                Conflict,
                "{name} was calibrated on no attacks, so its APCER is unknown; activate it with accept_unknown_apcer (--accept-unknown-apcer) to serve it anyway"
            );
        }
        self.check_apcer(apcer)
    }

    /// Refuses a registry whose active model could answer no call that chooses nothing, of the kinds that are `open`.
    pub(crate) fn check_defaults(&self, catalogue: &Catalogue, open: &[CallKind]) -> Result<()> {
        let kind = match open.iter().any(|kind| ![CallKind::Pair, CallKind::Inspect].contains(kind)) {
            true => Kind::Reflex,
            false if open.contains(&CallKind::Pair) => Kind::Pair,
            false => return Ok(()),
        };
        let checked = catalogue.active(kind).and_then(|model| match model {
            Some(model) => self.check_activation(catalogue, &model, false),
            None => Ok(()),
        });
        checked.map_err(|error| error.about(format_args!("the active {kind} model cannot be served")))
    }

    /// Whether `model` is listed. The built-in simulated one would otherwise be in every installation's list.
    pub(crate) fn lists(&self, model: &Model) -> bool {
        model.name() != SIMULATED_RIG || self.allow_simulated
    }

    fn check_model(&self, model: &Model) -> Result<()> {
        let (name, npcer) = (model.name(), model.default_point().npcer);
        if model.reference().trained_on == TrainedOn::Simulated && !self.allow_simulated {
            fail!(Forbidden, "{name} was trained on simulation, and is served only under --allow-simulated");
        }
        if npcer > MOST_NPCER {
            fail!(
                InvalidModel,
                "{name} turns away {:.0}% of the live eyes that it was calibrated on; train it again",
                100.0 * npcer
            );
        }
        Ok(())
    }

    fn check_apcer(&self, apcer: Option<f64>) -> Result<()> {
        let Some(apcer) = apcer.filter(|&apcer| apcer > self.max_apcer) else { return Ok(()) };
        let problem =
            format!("an APCER of {apcer:.4} is over the operator's limit of {} (--max-apcer)", self.max_apcer);
        Err(Error::new(Code::OperatingPointRefused, problem).in_field("operating_point"))
    }
}
