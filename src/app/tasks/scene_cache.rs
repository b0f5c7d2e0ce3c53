//! Keeps the outline and the scene of the current phase and of one more, since on a large graph making them takes
//! longer than a step should.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::task;
use crate::{
    app::state::Analysis,
    engine::{ir::BodyId, trace::Cursor},
    scene::{Filter, Folds, Outline, Scene},
};

/// With more scopes open, placing needs the memory that the shared cursor holds. It then also takes far longer than
/// making a new cursor does.
const MANY_SCOPES: usize = 3000;

#[derive(Default)]
pub struct SceneCache {
    /// At most two, the latest last.
    entries: Vec<Arc<Entry>>,
}

/// One body at one phase. The first thread that needs its outline or its scene makes that, and other threads wait.
pub struct Entry {
    analysis: Arc<Analysis>,
    phase: Option<usize>,
    body: Option<BodyId>,
    /// All entries of a run share one cursor, since a cursor is as large as the graph.
    cursor: Arc<Mutex<Option<Cursor>>>,
    outline: OnceLock<Arc<Outline>>,
    scene: Mutex<Option<CachedScene>>,
}

struct CachedScene {
    /// By scope.
    is_open: Vec<bool>,
    filter: Filter,
    scene: Arc<Scene>,
}

impl SceneCache {
    /// Finds or adds an entry, and drops all others but the latest of the same run.
    pub fn entry(&mut self, analysis: &Arc<Analysis>, phase: Option<usize>, body: Option<BodyId>) -> Arc<Entry> {
        let phase = if analysis.has_scene_per_phase(body) { analysis.first_phase_alike(phase) } else { None };
        let is_of_run = |entry: &Entry| Arc::ptr_eq(&entry.analysis, analysis);
        let known =
            self.entries.iter().position(|entry| is_of_run(entry) && entry.phase == phase && entry.body == body);
        let entry = match known {
            Some(index) => self.entries.remove(index),
            None => {
                let sibling = self.entries.iter().find(|entry| is_of_run(entry));
                Arc::new(Entry {
                    analysis: analysis.clone(),
                    phase,
                    body,
                    cursor: sibling.map(|sibling| sibling.cursor.clone()).unwrap_or_default(),
                    outline: OnceLock::new(),
                    scene: Mutex::default(),
                })
            }
        };

        let mut stale = std::mem::take(&mut self.entries);
        if let Some(latest) = stale.pop_if(|entry| is_of_run(entry)) {
            self.entries.push(latest);
        }
        self.entries.push(entry.clone());
        if !stale.is_empty() {
            task::discard(stale);
        }
        entry
    }
}

impl Entry {
    fn outline(&self) -> &Arc<Outline> {
        let Analysis { run, hierarchy, .. } = &*self.analysis;
        self.outline.get_or_init(|| {
            let mut cursor = self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
            let cursor = cursor.get_or_insert_with(|| run.cursor.clone());
            Arc::new(match self.body {
                Some(body) => Outline::of_body(run, cursor, body, self.phase),
                None => Outline::new(run, cursor, hierarchy, self.phase),
            })
        })
    }

    pub fn scene(&self, folds: &Folds, filter: Filter) -> Arc<Scene> {
        let outline = self.outline();
        let mut cached = self.scene.lock().unwrap_or_else(PoisonError::into_inner);
        let is_open = folds.open(outline);
        if let Some(cached) = &*cached
            && cached.is_open == is_open
            && cached.filter == filter
        {
            return cached.scene.clone();
        }

        // Free what can be freed before placing.
        *cached = None;
        let open_scopes = is_open.iter().filter(|&&is_open| is_open).count();
        if open_scopes > MANY_SCOPES
            && let Ok(mut cursor) = self.cursor.try_lock()
        {
            *cursor = None;
        }
        let scene = Arc::new(Scene::new(outline.clone(), &self.analysis.run.cursor.graph, folds, filter));
        *cached = Some(CachedScene { is_open, filter, scene: scene.clone() });
        scene
    }
}
