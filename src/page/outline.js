// The DOM as selectors see it, for traces. It holds no text, no field's value and no script.

/** @param {string} selector */
function isSelector(selector) {
  try {
    document.createDocumentFragment().querySelector(selector);
    return true;
  } catch {
    return false;
  }
}

/** The document's tree, then each open shadow root's. An element that was never reported has the id 0. */
function outline() {
  /** @type {{host: number | null, elements: unknown[][]}[]} */
  const trees = [];
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    /** @type {Map<ParentNode | null, number>} */
    const depths = new Map([[root, 0]]);
    const elements = [...root.querySelectorAll('*')].map((element) => {
      const depth = depths.get(element.parentNode) ?? 0;
      depths.set(element, depth + 1);
      if (element.shadowRoot) roots.push(element.shadowRoot);
      const names = element.getAttributeNames().filter((name) => name === 'for' || ATTRIBUTES.test(name));
      const attributes = names.map((name) => [name, (element.getAttribute(name) ?? '').toWellFormed()]);
      const kept = attributes.filter(([name, value]) => name === 'class' || value.length <= (name.startsWith('data-') ? LONGEST_DATA_ATTRIBUTE : LONGEST_ATTRIBUTE));
      return [ids.get(element) ?? 0, depth, element.localName, kept];
    });
    trees.push({ host: root instanceof ShadowRoot ? (ids.get(root.host) ?? 0) : null, elements });
  }
  return trees;
}
