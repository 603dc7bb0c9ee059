// The search box, and the view of all matches.

const SUGGESTION_COUNT = 8;
const UNDECOMPOSED_LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ı: "i" };

// Lowercase, without accents and punctuation.
const normalizeText = text => text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{P}]/gu, "")
  .replace(/[ßøłđæœı]/g, letter => UNDECOMPOSED_LETTERS[letter]).trim();

function getSearchTexts(side) {
  if (side.searchTexts) return side.searchTexts;
  const attributes = side.attributes.map(({ values, codes }) => ({ values: values.map(normalizeText), codes }));
  return (side.searchTexts = side.shortIds.map((id, node) =>
    `${normalizeText(`${id}\n${side.names?.[node] ?? ""}`)}\n${attributes.map(attribute => getAttribute(attribute, node)).join("\n")}`));
}

// Exact ids and names come first, and then the most active nodes.
function findMatches(query) {
  const words = query.split(/\s+/).map(word => normalizeText(word.replace(/^(\d+)\.0$/, "$1"))).filter(Boolean);
  const phrase = words.join(" "), matches = [];
  for (const side of sides) {
    const exactNode = findNode(side, query.trim());
    getSearchTexts(side).forEach((text, node) => {
      if (node !== exactNode && !(words.length && words.every(word => text.includes(word)))) return;
      const isExact = text.startsWith(`${phrase}\n`) || (side.names?.[node].length <= query.length && text.includes(`\n${phrase}\n`));
      matches.push({ side, node, priority: node === exactNode ? 2 : Number(isExact) });
    });
  }
  return matches.sort((a, b) => b.priority - a.priority || b.side.degrees[b.node] - a.side.degrees[a.node]);
}

const describeMatchCount = count => (count ? `${formatNumber(count)} ${count > 1 ? "matches" : "match"}` : "No match");

function createSearchView(query) {
  const matches = findMatches(query);
  return createCard("h2", `${describeMatchCount(matches.length)} for “${query}”`, sides.map(side => {
    const nodes = matches.filter(match => match.side === side).map(match => match.node);
    return nodes.length && createNodeTable(`${side.name} matching ${query}`, side, nodes, PAGE_ROW_COUNT);
  }));
}

function initializeSearch(navigate) {
  const input = getElement("search"), list = getElement("matches");
  let options = [], activeIndex = 0;

  function setExpanded(isExpanded) {
    getElement("search-popup").hidden = !isExpanded;
    input.setAttribute("aria-expanded", isExpanded);
    if (!isExpanded) input.removeAttribute("aria-activedescendant");
  }

  function activateOption(index) {
    activeIndex = (index + options.length) % options.length;
    options.forEach((option, index) => option.setAttribute("aria-selected", index === activeIndex));
    input.setAttribute("aria-activedescendant", options[activeIndex]?.id ?? "");
  }

  function updateOptions() {
    const query = input.value, matches = query.trim() ? findMatches(query) : [];
    const entries = matches.slice(0, SUGGESTION_COUNT).map(({ side, node }) => [getNodeUrl(side, node), side.labels[node],
      createSmall(`${side.name} ${side.shortIds[node]} · ${formatNumber(side.degrees[node])} ${side.other.name}`)]);
    if (matches.length > 1) entries.push([getViewUrl("search", query), createElement("strong", {}, `Show all ${formatNumber(matches.length)}`)]);
    options = entries.map(([url, ...children], index) =>
      createElement("li", { id: `match-${index}`, role: "option", onclick: () => (setExpanded(false), navigate(url)) }, children));
    list.replaceChildren(...options);
    list.hidden = !options.length;
    activateOption(0);
    setExpanded(Boolean(query.trim()));
    getElement("search-status").textContent = describeMatchCount(matches.length);
  }

  input.oninput = input.onfocus = updateOptions;
  input.onblur = () => setExpanded(false);
  list.onmousedown = event => event.preventDefault(); // the input keeps the focus until the click
  input.onkeydown = event => {
    if (event.isComposing) return;
    if (event.key === "Enter") options[activeIndex]?.click();
    else if (event.key === "Escape") setExpanded(false);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      setExpanded(true);
      activateOption(activeIndex + (event.key === "ArrowDown" ? 1 : -1));
    } else return;
    event.preventDefault();
  };
}
