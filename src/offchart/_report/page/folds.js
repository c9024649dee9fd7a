// Folded sections open for printing, and close again afterwards.

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  const setOpen = (open) => {
    for (const fold of closed) fold.open = open;
  };
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
