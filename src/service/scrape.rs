//! The answer to `/metrics`: the gauges, which are read at each scrape, with everything that was recorded.

use metrics::gauge;

use super::Service;
use super::metrics::render;
use super::resources::Resource;
use crate::model::Kind;

impl Service {
    /// The metrics in Prometheus's text format.
    pub(crate) fn render_metrics(&self) -> String {
        gauge!("irislive_requests_in_flight").set(self.resources.used(Resource::Requests) as f64);
        gauge!("irislive_memory_reserved_bytes").set(self.resources.used(Resource::Memory) as f64);
        gauge!("irislive_memory_budget_bytes").set(self.config.memory_budget() as f64);
        gauge!("irislive_requests_busy").set(self.resources.busy_requests() as f64);
        gauge!("irislive_queue_depth").set(self.pool.backlog() as f64);
        gauge!("irislive_workers").set(self.config.workers() as f64);
        gauge!("irislive_ready").set(f64::from(self.readiness().is_ok()));
        render() + &self.active_model_lines()
    }

    /// These are written here, since the recorder would keep the series of a model that is no longer active.
    fn active_model_lines(&self) -> String {
        const NAME: &str = "irislive_active_model";
        let catalogue = self.registry.catalogue();
        let active = [Kind::Reflex, Kind::Pair]
            .into_iter()
            .filter_map(|kind| Some((kind, catalogue.active(kind).ok()??.reference())));
        let lines = active.map(|(kind, model)| {
            format!("{NAME}{{kind=\"{kind}\",model=\"{}\",digest=\"{}\"}} 1\n", model.name, model.digest)
        });
        format!(
            "# HELP {NAME} The model that answers calls that name none.\n# TYPE {NAME} gauge\n{}",
            lines.collect::<String>()
        )
    }
}
