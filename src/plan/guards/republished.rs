//! A chart whose version has got other content would replace machines with no commit.

use crate::desired::charts::republished;
use crate::plan::PlanInput;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;
use crate::text::Problem;

pub fn check(input: PlanInput, _: &[Unit]) -> Remarks {
    let changed = input.desired.charts.iter().filter(|(address, now)| {
        !now.is_locked && input.record.charts.get(*address).is_some_and(|then| *then != now.digest)
    });
    Remarks::errors(changed.map(|(address, now)| {
        Problem::general(format!("cannot use the chart {address}: {}", republished(&now.digest)))
    }))
}
