//! A pool's rollout strategy, with percentages turned into machines.

use crate::api::types::pool::{Share, Strategy as Written, StrategyType};
use crate::api::view::PoolView;
use crate::object::{Json, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Rolling { surge: u32, unavailable: u32 },
    OnDelete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "maxSurge and maxUnavailable take a number without quotes, or a percentage such as 25%"
    )]
    Malformed,
    #[error("with maxSurge and maxUnavailable both 0 no machine could be replaced; raise one")]
    BothZero,
}

impl Strategy {
    pub fn of(pool: &Object) -> Result<Self, Error> {
        let written: Written =
            pool.typed("/spec/rollout/strategy").map_err(|_| Error::Malformed)?;
        if written.r#type == Some(StrategyType::OnDelete) {
            return Ok(Self::OnDelete);
        }
        let limits = written.rolling_update.unwrap_or_default();
        let surge = limits.max_surge.unwrap_or(Share::Machines(1));
        let unavailable = limits.max_unavailable.unwrap_or(Share::Machines(0));
        Self::rolling(PoolView(pool).replicas(), &surge, &unavailable)
    }

    pub(super) fn rolling(
        replicas: u32,
        surge: &Share,
        unavailable: &Share,
    ) -> Result<Self, Error> {
        if *surge == Share::Machines(0) && *unavailable == Share::Machines(0) {
            return Err(Error::BothZero);
        }
        let hundredths = |share: &Share| share.hundredths(replicas).ok_or(Error::Malformed);
        let surge = u32::try_from(hundredths(surge)?.div_ceil(100)).unwrap_or(u32::MAX);
        let unavailable = u32::try_from(hundredths(unavailable)? / 100).unwrap_or(u32::MAX);
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
        Ok(Self::Rolling { surge, unavailable: unavailable.min(replicas) })
    }
}
