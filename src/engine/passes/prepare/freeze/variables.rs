//! The rewrite of the phase `variables`: reads one variable from the checkpoint, and puts a constant in its place.

use foldhash::HashSet;

use super::{check::Freezable, codes, error::FreezeError, keys::CheckpointKey, retype::Retyper};
use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, Checkpoint, Node, NodeId, Op, Roles, Shape, StoredTensor},
    passes::pass::Job,
    trace::{Evidence, Halt, Patch, Recorder, Remark},
};

pub struct Freezer<'a> {
    roles: &'a Roles,
    retyper: Retyper<'a>,
    pub frozen_count: usize,
    /// The new constants that have no control input.
    pub weights: HashSet<NodeId>,
}

impl<'a> Freezer<'a> {
    pub fn new(job: Job<'a>) -> Self {
        let retyper = Retyper::new(&job.model.library);
        Self { roles: job.roles, retyper, frozen_count: 0, weights: HashSet::default() }
    }

    pub fn freeze(
        &mut self,
        recorder: &mut Recorder,
        checkpoint: &dyn Checkpoint,
        variable: Freezable,
    ) -> Result<(), Halt> {
        let stored = read_value(checkpoint, &recorder.graph[variable.id], &variable.key)?;
        recorder.rewrite(|patch| self.replace(patch, variable, stored))?;
        self.frozen_count += 1;
        Ok(())
    }

    fn replace(
        &mut self,
        patch: &mut Patch,
        Freezable { id, readers, key }: Freezable,
        stored: StoredTensor,
    ) -> Remark {
        let variable = patch.graph[id].clone();
        let tensor = Tensor::new(stored.dtype, stored.shape);
        let dtype = AttrBuf::dtype(stored.dtype);
        let control_inputs = variable.control_inputs().map(NodeId::control);

        // If the saver or another signature uses the variable too, the constant stands beside it.
        let variable_stays = patch.graph.data_readers(id).count() > readers.len() || self.roles.of(id).is_some();
        let constant = if variable_stays {
            let name = patch.graph.free_name(None, &format!("{}/frozen", variable.name));
            let node = Node::new(name, Op::named("Const"), variable.device.clone(), control_inputs)
                .with_attr("dtype", dtype)
                .with_attr("value", stored.value);
            let constant = patch.add(node, tensor.clone());
            patch.note_source(constant.node, id);
            for &reader in &readers {
                patch.rewire(reader, constant);
            }
            constant.node
        } else {
            patch.replace_op(id, "Const", control_inputs.collect(), [("dtype", dtype), ("value", stored.value)]);
            patch.set_tensor(id.output(0), tensor.clone());
            id
        };
        if variable.inputs().is_empty() {
            self.weights.insert(constant);
        }
        if variable.is("VarHandleOp") {
            self.retyper.retype(patch, readers, &tensor);
        }

        let name = &patch.graph[constant].name;
        let value = format!("{tensor}, which the checkpoint has as {}", key.name);
        if variable_stays {
            let message = format!("The fetches now read `{name}` in place of `{}`: {value}.", variable.name);
            Remark::applied(&codes::FROZEN, constant, message).with_evidence(Evidence::related("variable", [id]))
        } else {
            Remark::applied(&codes::FROZEN, constant, format!("`{name}` is now a constant: {value}."))
        }
    }
}

/// Fails unless the checkpoint has a value of the variable's dtype and shape.
fn read_value(checkpoint: &dyn Checkpoint, variable: &Node, key: &CheckpointKey) -> Result<StoredTensor, Halt> {
    let stored = checkpoint
        .read(&key.name, &key.extents)
        .map_err(|cause| Halt::failed(FreezeError::Unreadable { variable: variable.name.clone(), cause }))?;
    let declared = Tensor::new(variable.dtype_attr("dtype").unwrap_or_default(), declared_shape(variable));
    if stored.dtype != declared.dtype || stored.shape.merge(&declared.shape).is_none() {
        return Err(Halt::failed(FreezeError::Mismatch {
            variable: variable.name.clone(),
            declared,
            checkpoint: checkpoint.prefix().to_owned(),
            key: key.name.clone(),
            stored: Tensor::new(stored.dtype, stored.shape),
        }));
    }
    Ok(stored)
}

fn declared_shape(variable: &Node) -> Shape {
    let shape = variable.attr("shape").and_then(|attr| attr.shape()).unwrap_or_default();
    // The old op `Variable` writes an unknown shape as a scalar's.
    if variable.is("Variable") && shape.rank() == Some(0) { Shape::ANY } else { shape }
}
