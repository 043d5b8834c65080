const filter = document.querySelector(".filter");
if (filter) {
  const cases = [...document.querySelectorAll(".case")];
  const texts = cases.map((element) => element.textContent.toLowerCase());
  const search = filter.querySelector("[type=search]");
  const button = filter.querySelector("button");
  const apply = () => {
    const kind = filter.querySelector(":checked").value;
    const words = search.value.toLowerCase().split(/\s+/);
    cases.forEach((element, n) => {
      element.hidden = !(element.dataset.kinds.split(" ").includes(kind) && words.every((w) => texts[n].includes(w)));
    });
    document.querySelector(".nothing").hidden = cases.some((element) => !element.hidden);
  };
  filter.addEventListener("input", apply);
  button.addEventListener("click", () => {
    const open = button.textContent === "Open all";
    cases.forEach((element) => (element.open = open));
    button.textContent = open ? "Close all" : "Open all";
  });
  if (cases.length) cases[0].open = true;
  filter.hidden = false;
  apply();
}
