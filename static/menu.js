// Closes the navigation's menu on Escape, or on a click elsewhere.
const menu = document.querySelector(".menu");
document.addEventListener("click", (event) => (menu.open &&= menu.contains(event.target)));
document.addEventListener("keydown", (event) => (menu.open &&= event.key !== "Escape"));
