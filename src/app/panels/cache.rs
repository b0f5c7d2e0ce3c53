//! Keeps a value from frame to frame, for panels that have no state of their own.

use std::sync::Arc;

use egui::{Id, Ui};

/// The value for `key`, computed only if `slot` holds the value for another key. A slot keeps just the last value.
pub fn cached<K, V>(ui: &Ui, slot: Id, key: K, compute: impl FnOnce() -> V) -> Arc<V>
where
    K: Clone + PartialEq + Send + Sync + 'static,
    V: Send + Sync + 'static,
{
    if let Some((kept_key, value)) = ui.data(|data| data.get_temp::<(K, Arc<V>)>(slot))
        && kept_key == key
    {
        return value;
    }
    let value = Arc::new(compute());
    ui.data_mut(|data| data.insert_temp(slot, (key, Arc::clone(&value))));
    value
}
