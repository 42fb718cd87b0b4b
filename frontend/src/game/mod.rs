//! What the command line's PROGRAM means: the drives, and the program on them.

mod choose;
mod place;
mod symbols;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use emu_dos::{DosPath, Drives, Entry, Executable, LoadError, MemoryVolume, Name};

use self::place::Place;
use crate::files::{Archive, data_folder, folder_of};

const ROOT: DosPath = DosPath::root(DosPath::C);
/// The bundled game's origin. Any other is a full path.
const DEMO: &str = "demo";
/// How many folders down a program is looked for.
const MOST_WRAPPERS: usize = 4;

pub struct Game {
    pub drives: Drives,
    pub program: DosPath,
    /// The program, for messages.
    pub label: String,
    /// The host's folder behind each drive that has one.
    pub folders: BTreeMap<u8, PathBuf>,
    /// The full path that tells this game's saves from another's.
    origin: PathBuf,
}

impl Game {
    /// A program, or a folder or ZIP file with one obvious program, or else the bundled game, with more drives.
    pub fn new(path: Option<&Path>, mounts: &[(u8, PathBuf)]) -> Result<Self> {
        let mut game = match path {
            Some(path) if let Some(build) = demo_build(path) => {
                Self { label: path.display().to_string(), ..Self::demo(build?)? }
            }
            Some(path) => Self::open(path)?,
            None => Self::demo(ibidem_roms::DEMO)?,
        };
        // Faults in the program come before a window does.
        game.executable().with_context(|| game.label.clone())?;
        mounts.iter().try_for_each(|(drive, folder)| game.mount(*drive, folder))?;
        Ok(game)
    }

    fn demo(files: ibidem_roms::Folder) -> Result<Self> {
        let drives = Drives::new(files.iter().copied().collect::<MemoryVolume>());
        let name = choose::choose(root(&drives)?, "", Path::new(DEMO))?;
        let (program, label) = (ROOT.join(name), name.to_string());
        Ok(Self { drives, program, label, folders: BTreeMap::new(), origin: DEMO.into() })
    }

    fn open(path: &Path) -> Result<Self> {
        let is_folder = path.is_dir() || Archive::is_one(path.components().as_path());
        let opened =
            if is_folder { Place::open(path).and_then(Self::open_folder) } else { Self::open_program(path) };
        opened.with_context(|| path.display().to_string())
    }

    fn open_folder(place: Place) -> Result<Self> {
        let (place, drives) = descend(place)?;
        let title = if Archive::is_one(&place.origin) {
            place.origin.with_extension("")
        } else {
            place.origin.clone()
        };
        let name = choose::choose(root(&drives)?, &file_name(&title), &place.path)?;
        Ok(Self::in_folder(place, drives, name))
    }

    fn open_program(path: &Path) -> Result<Self> {
        let target = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let (place, wanted) = (Place::open(folder_of(&target))?, file_name(&target));
        let (place, drives) = match place.is_in_archive() {
            true if let Ok(folder) = place.enter(&wanted) => return Self::open_folder(folder),
            true => descend(place)?,
            false => (place.clone(), Drives::new(place)),
        };
        let exact = drives.dos_path(DosPath::C, std::slice::from_ref(&wanted));
        // As at DOS's prompt, neither letter case nor the extension is needed.
        let spellings = choose::EXTENSIONS.map(|extension| format!("{wanted}.{extension}"));
        let loose = [&wanted].into_iter().chain(&spellings).filter_map(|name| Name::new(name));
        let files = root(&drives)?.children();
        let mut names = exact.into_iter().flat_map(|path| path.names).chain(loose);
        let Some(name) = names.find(|name| files.get(name).is_some_and(|file| !file.host.is_directory))
        else {
            ensure!(!target.exists(), "it is not a plain file with a UTF-8 name");
            bail!("there is no such file; name an EXE, COM, BAT or ZIP file, or a folder");
        };
        Ok(Self::in_folder(place, drives, name))
    }

    fn in_folder(place: Place, drives: Drives, name: Name) -> Self {
        let program = ROOT.join(name);
        let file = place.path.join(drives.host_path(&program).concat());
        let label = file.strip_prefix(".").unwrap_or(&file).display().to_string();
        let folders = place.host_folder().map(|folder| (DosPath::C, folder)).into_iter().collect();
        Self { drives, program, label, folders, origin: place.origin }
    }

    /// Adds a drive; 0 is A:.
    fn mount(&mut self, drive: u8, path: &Path) -> Result<()> {
        let root = DosPath::root(drive);
        ensure!(self.drives.entry(&root).is_none(), "{root} is taken; give --mount another letter");
        let place = Place::open(path).with_context(|| format!("cannot mount {}", path.display()))?;
        self.folders.extend(place.host_folder().map(|folder| (drive, folder)));
        self.drives.mount(drive, place);
        Ok(())
    }

    /// The folder behind each drive, for the guest to change.
    pub fn writable_folders(&self) -> Result<BTreeMap<u8, PathBuf>> {
        let has_folders = self.drives.mounted().all(|drive| self.folders.contains_key(&drive));
        ensure!(
            has_folders,
            "--in-place cannot change a ZIP file; unpack it, or keep the writes with --saves"
        );
        Ok(self.folders.clone())
    }

    pub fn is_demo(&self) -> bool {
        self.origin == Path::new(DEMO)
    }

    /// The program's bytes.
    pub fn file(&self) -> Result<&[u8]> {
        Ok(self.drives.entry(&self.program).and_then(Entry::data).ok_or(LoadError::NotFound)?)
    }

    /// `None` for a batch file.
    pub fn executable(&self) -> Result<Option<Executable>> {
        let file = self.file()?;
        let name = self.program.names.last();
        match name.map_or(&[][..], Name::extension) {
            b"BAT" => Ok(None),
            extension => {
                let executable = Executable::parse(file)?;
                // Only an EXE has a mark to know it by, and any other file would run as nonsense.
                let named = choose::EXTENSIONS.iter().any(|known| known.as_bytes() == extension);
                ensure!(named || executable != Executable::Com, "it is not an EXE, COM or BAT file");
                Ok(Some(executable))
            }
        }
    }

    /// The program's folder.
    pub fn root(&self) -> Result<&Entry> {
        root(&self.drives)
    }

    /// The program's file name as DOS has it.
    pub fn title(&self) -> String {
        self.program.names.last().map(Name::to_string).unwrap_or_default()
    }

    /// A short name for the game's folder that is safe in a file name.
    pub fn slug(&self) -> String {
        file_name(&self.origin).chars().take(40).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect()
    }

    /// The file of this program's quick save.
    pub fn quick_state(&self) -> Result<PathBuf> {
        let saves = self.saves_folder()?;
        Ok(saves.with_file_name("states").join(format!("{}-{}.state", file_name(&saves), self.title())))
    }

    /// Where live play keeps this game's files.
    pub fn saves_folder(&self) -> Result<PathBuf> {
        let data = data_folder().context("this user has no data folder; give one with --saves")?;
        let hash = crc32fast::hash(self.origin.as_os_str().as_encoded_bytes());
        Ok(data.join(format!("{}-{hash:08x}", self.slug())))
    }
}

/// Goes down to the programs, which an archive often has inside a folder.
fn descend(mut place: Place) -> Result<(Place, Drives)> {
    let mut drives = Drives::new(place.clone());
    for _ in 0..MOST_WRAPPERS {
        let Some(inner) = choose::inner_folder(root(&drives)?) else { break };
        place = place.enter(&inner.host.name)?;
        drives = Drives::new(place.clone());
    }
    Ok((place, drives))
}

fn root(drives: &Drives) -> Result<&Entry> {
    drives.entry(&ROOT).context("there is no drive C:")
}

/// The files of `demo:NAME`, if `path` has that form and the host has no such thing.
fn demo_build(path: &Path) -> Option<Result<ibidem_roms::Folder>> {
    let wanted = path.to_str()?.strip_prefix("demo:").filter(|_| !path.exists())?;
    let build = ibidem_roms::BUILDS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
    let names = ibidem_roms::BUILDS.map(|(name, _)| format!("demo:{name}")).join(", ");
    Some(build.map(|(_, files)| files).with_context(|| format!("the builds of the demo are {names}")))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
