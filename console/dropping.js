// Takes files and folders that are dropped anywhere on the page.

/**
 * The files directly inside `folder`. Its subfolders are other captures, and are not mixed in.
 * @type {(folder: FileSystemDirectoryEntry) => Promise<File[]>}
 */
async function filesIn(folder) {
  const reader = folder.createReader();
  /** @type {FileSystemEntry[]} */
  const entries = [];
  // A browser lists a folder in batches, and ends with an empty one.
  for (let count = -1; count < entries.length;) {
    count = entries.length;
    entries.push(...(await new Promise((resolve, reject) => reader.readEntries(resolve, reject))));
  }
  const files = /** @type {FileSystemFileEntry[]} */ (entries.filter(({ isFile }) => isFile));
  return Promise.all(files.map((entry) => new Promise((resolve, reject) => entry.file(resolve, reject))));
}

/** @type {(transfer: DataTransfer) => Promise<File[]>} */
async function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry());
  const folder = entries.find((entry) => entry?.isDirectory);
  if (!folder) return [...files];
  if (files.length > 1) throw new Error("Drop one folder at a time, with nothing beside it.");
  return filesIn(/** @type {FileSystemDirectoryEntry} */ (folder));
}

/**
 * Calls `take` on each drop, and marks `target` while files are dragged over the page.
 * @type {(target: Element, take: (files: Promise<File[]>) => void) => void}
 */
export function acceptDrops(target, take) {
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      target.classList.toggle("dragging", type === "dragover");
      if (type === "drop") take(droppedFiles(event.dataTransfer));
    });
  }
}
