// Sign in and out, on a server that has a token.

import * as api from "./api.js";
import { $, onSubmit } from "./dom.js";
import { report } from "./toasts.js";
import { messageOf } from "./words.js";

const dialog = $("#sign-in", HTMLDialogElement);

export const isSigningIn = () => dialog.open;

const ask = () => dialog.open || dialog.showModal();

addEventListener("unauthorised", ask);
// Esc would close the player underneath too, and with it the video that a link led to.
addEventListener("keydown", (event) => dialog.open && event.key === "Escape" && event.preventDefault());
dialog.onclose = ask;

onSubmit("#sign-in form", () =>
  api.signIn($("#token", HTMLInputElement).value).then(
    () => location.reload(),
    (error) => $("#sign-in p").replaceChildren(messageOf(error)),
  ),
);
$("#sign-out").onclick = () => api.signOut().then(() => location.assign("/"), report);
