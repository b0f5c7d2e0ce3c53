//! Finds which module uses which. A module is named by its path below `src`, such as `engine/trace/patch`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use syn::{Expr, Item, Token, UseTree, punctuated::Punctuated, visit::Visit};

/// `to` is the module that defines what is used, whichever module re-exports it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: String,
    pub to: String,
}

/// The text of each module below the crate's root.
pub fn sources() -> BTreeMap<String, String> {
    let mut sources = BTreeMap::new();
    for entry in walkdir::WalkDir::new("src") {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix("src").unwrap().to_str().unwrap().replace('\\', "/");
        if let Some(module) = name.strip_suffix(".rs").filter(|module| !["lib", "main"].contains(module)) {
            sources.insert(module.trim_end_matches("/mod").to_owned(), fs::read_to_string(path).unwrap());
        }
    }
    sources
}

type Path = Vec<String>;

#[derive(Default)]
struct Module {
    /// What `use` brings in, by its name here.
    imported: BTreeMap<String, Path>,
    globs: Vec<Path>,
    defined: BTreeSet<String>,
    /// Every path in the text.
    paths: Vec<Path>,
}

impl Module {
    fn add_use(&mut self, mut path: Path, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.add_use(path, &inner.tree);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(path.clone(), tree);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.globs.push(path.clone());
                return self.paths.push(path);
            }
            UseTree::Name(plain) => (&plain.ident, None),
            UseTree::Rename(renamed) => (&renamed.ident, Some(renamed.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.imported.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Use(import) => return self.add_use(Vec::new(), &import.tree),
            // A unit test may use any layer.
            Item::Mod(module) if module.ident == "tests" => return,
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        syn::visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A lone name is local, or has a `use` of its own.
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// `pub(in crate::engine)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        for argument in call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).iter().flatten() {
            self.visit_expr(argument);
        }
    }
}

struct Crate(BTreeMap<String, Module>);

impl Crate {
    fn child(&self, module: &str, name: &str) -> Option<String> {
        let child = if module.is_empty() { name.to_owned() } else { format!("{module}/{name}") };
        self.0.contains_key(&child).then_some(child)
    }

    /// The module that defines what `path` names, read inside `module`. `None` for another crate, or a local name.
    fn resolve(&self, module: &str, path: &[String]) -> Option<String> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_owned()) };
        match first.as_str() {
            "crate" => return self.resolve("", rest),
            "self" => return self.resolve(module, rest),
            "super" => return self.resolve(module.rsplit_once('/').map_or("", |(parent, _)| parent), rest),
            _ => {}
        }
        if let Some(child) = self.child(module, first) {
            return self.resolve(&child, rest).or(Some(child));
        }
        let own = self.0.get(module)?;
        if own.defined.contains(first) {
            return Some(module.to_owned());
        }
        if let Some(imported) = own.imported.get(first).filter(|imported| imported[0] != *first) {
            return self.resolve(module, &[&imported[..], rest].concat());
        }
        let of_children = own.globs.iter().filter(|glob| glob[0] == "self" || glob[0] == "crate");
        of_children
            .into_iter()
            .find_map(|glob| self.resolve(&self.resolve(module, glob).filter(|other| other != module)?, path))
    }
}

pub fn imports(sources: &BTreeMap<String, String>) -> BTreeSet<Import> {
    let mut modules = Crate(BTreeMap::new());
    for (name, text) in sources {
        let mut module = Module::default();
        module.visit_file(&syn::parse_file(text).unwrap());
        modules.0.insert(name.clone(), module);
    }
    let mut imports = BTreeSet::new();
    for (from, module) in &modules.0 {
        for path in &module.paths {
            if let Some(to) = modules.resolve(from, path).filter(|to| to != from && !to.is_empty()) {
                imports.insert(Import { from: from.clone(), to });
            }
        }
    }
    imports
}
