// The connection to the daemon. It calls draw(view) for each view, and draw(null) when the daemon
// is gone or silent, so that a frozen picture never looks like a working door.

const RETRY_MS = 1000;
const SILENCE_MS = 5000;

export function connect(audience, draw) {
  const picture = document.getElementById("picture");
  let socket, silence;

  function show(view) {
    picture.hidden = !view?.picture;
    if (view?.picture) picture.src = view.picture;
    draw(view);
  }

  function open() {
    socket = new WebSocket(`ws://${location.host}/live/${audience}`);
    socket.onopen = () => socket.send("next");
    socket.onmessage = ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(show, SILENCE_MS, null);
      socket.send("next");
      show(JSON.parse(data));
    };
    socket.onclose = () => {
      show(null);
      setTimeout(open, RETRY_MS);
    };
  }

  show(null);
  open();
  return (message) => socket.send(message);
}
