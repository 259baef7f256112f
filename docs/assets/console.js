// In a terminal's output, sentences wrap and tables keep their columns. "Copy" takes only the commands.
"use strict";
for (const code of document.querySelectorAll("pre > code:has(.gp)")) {
  for (const line of code.querySelectorAll(".go")) {
    if (!/\S {2,}\S/.test(line.textContent)) line.style.whiteSpace = "pre-wrap";
  }
  const commands = code.textContent.match(/(?<=^(\$|>>>|\.\.\.) ).*/gm);
  if (commands) code.dataset.copy = commands.join("\n");
}
