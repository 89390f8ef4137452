// Keeps each running job's bar up to date, and shows the result when the job ends.
for (const job of document.querySelectorAll("[data-progress]")) {
  const status = job.querySelector("[data-status]");
  const poll = async () => {
    try {
      const state = await (await fetch(job.dataset.progress)).json();
      if (!state.active) return location.reload();
      Object.assign(job.querySelector("progress"), { max: state.total || 1, value: state.done });
      status.textContent = state.status;
    } catch {
      status.textContent = "Cannot reach the server. Trying again…";
    }
    setTimeout(poll, 1500);
  };
  setTimeout(poll, 1000);
}
