//! The variant for one launch, ahead of time. It keeps its variables, and whoever launches it answers for its facts.

use kopt_dialects::Severity;
use kopt_passes::machine::Machine;
use kopt_passes::variant::{Merge, Variant};

use super::profile::Profile;
use super::{Views, attempts, candidate, dropped, not_specialised};
use crate::options::Purpose;
use crate::{Argument, Artifact, Device, Launch, Module, Options, Resources, Result, Stage};
use crate::{compile, gate};

pub(crate) fn compile_ahead(
    module: &Module,
    name: &str,
    launch: Launch,
    arguments: &[Argument],
    stage: Stage,
    options: &Options,
) -> Result<Artifact> {
    let kernel = module.signature(name)?;
    let device = arguments.iter().find_map(|argument| match argument {
        Argument::Array(array) => Some(array.device().clone()),
        _ => None,
    });
    let device = device.unwrap_or_else(Device::cpu);
    gate::check(&device, kernel, &Resources::declared(kernel, device.properties()), &launch, arguments)?;

    let facts = candidate(module, kernel, options).and_then(|candidate| {
        if launch.grid.0.contains(&0) {
            return Err("the grid is empty");
        }
        let (mut profile, mut views) = (Profile::default(), Views::default());
        views.take(&kernel.parameters, &candidate.parameters, arguments)?;
        profile.read(
            &launch,
            candidate.parameters.iter().zip(views.apply(arguments)),
            candidate.has_pointers,
        )?;
        Ok((&candidate.kernel, profile.tightest(options.exact_up_to).to_facts(candidate.parameters.iter())))
    });
    let (symbol, facts) = match facts {
        Ok(found) => found,
        Err(reason) => {
            let warning = not_specialised(Severity::Warning, name, reason);
            return Ok(module.compile(stage, options)?.after(vec![warning]));
        }
    };

    let room = device.properties().max_shared_bytes - launch.shared_bytes;
    let (machine, mut remarks) = (options.arch.map_or(device.backend().machine(), Machine::of), Vec::new());
    for merge in attempts(options.merge) {
        let variant =
            Variant { kernel: symbol.clone(), borrowed: Vec::new(), facts: facts.clone(), machine, merge };
        let special = options.with_purpose(Purpose::Ahead(variant, launch));
        if matches!(merge, Merge::Drawn(_)) || is_acceptable(module, &kernel.symbol, options, &special, room)?
        {
            return Ok(module.compile(stage, &special)?.after(remarks));
        }
        remarks.extend(options.remarks.then(|| dropped(name, merge)));
    }
    Ok(module.compile(stage, options)?.after(remarks))
}

/// Whether the variant fits the `room` for shared arrays, and spills no more than the general kernel.
///
/// Without NVIDIA's libraries, which the early stages do not need, nothing
/// is known against it.
fn is_acceptable(
    module: &Module,
    symbol: &str,
    general: &Options,
    special: &Options,
    room: usize,
) -> Result<bool> {
    let usage = |options| {
        let manifest = compile::to_stage(module.source(), Stage::Manifest, options)?;
        let manifest: serde_json::Value = serde_json::from_slice(manifest.bytes()).unwrap_or_default();
        let kernel =
            manifest["kernels"].as_array().into_iter().flatten().find(|kernel| kernel["symbol"] == symbol);
        Result::<_>::Ok(["stack_bytes", "static_shared_bytes"].map(|key| kernel?[key].as_u64()))
    };
    match usage(special) {
        Ok([_, shared]) if shared > Some(room as u64) => Ok(false),
        Ok([None | Some(0), _]) => Ok(true),
        Ok([stack, _]) => Ok(stack <= usage(general)?[0]),

        // The stage that was asked for says so too, unless it comes before the failure.
        Err(_) => Ok(true),
    }
}
