// Build elements. Text only ever goes in as text, so a name cannot become markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Let a long name wrap before a SPEC's settings, and after "_".
export function breakable(text) {
  return text.split(/(?<=[,:])(?=[a-z])|(?<=_)/).flatMap((piece) => [piece, element("wbr")]);
}

export function button(text, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, text);
}
