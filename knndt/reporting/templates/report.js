// MLflow and notebooks show the page in a frame with no address of its own, where a link to a part leads nowhere.
addEventListener("click", (event) => {
  const link = event.target.closest?.("nav a");
  if (link && window !== top) {
    event.preventDefault();
    document.getElementById(link.getAttribute("href").slice(1)).scrollIntoView();
  }
});

