// Says what is being loaded, and what went wrong.

import { byId } from "./dom.js";

const NOTICE_MILLISECONDS = 8000;
const status = byId("status", HTMLElement);
const notice = byId("notice", HTMLElement);
/** @type {Map<unknown, string>} */
const jobs = new Map();
let noticeTimer = 0;

/**
 * @param {unknown} job
 * @param {string} doing Empty once it is done.
 */
export function report(job, doing) {
  if (doing) jobs.set(job, doing);
  else jobs.delete(job);
  const text = [...jobs.values()].join(" · ");
  if (status.textContent !== text) status.textContent = text;
}

/** @param {unknown} news A sentence or an error. */
export function announce(news) {
  notice.textContent = news instanceof Error ? news.message : String(news);
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => {
    notice.hidden = true;
  }, NOTICE_MILLISECONDS);
}
