// The optional sounds. Browsers play none until the user has pressed something, so they start off.

const TUNES = { finding: [880, 1175], lost: [392, 294, 220], still: [440, 440, 440] };
const NOTE_S = 0.11;
let audio = null;

export function enable(isOn) {
  audio?.close();
  audio = isOn ? new AudioContext() : null;
  play("finding");
}

export function play(tune) {
  if (!audio) return;
  TUNES[tune].forEach((frequency, index) => {
    const start = audio.currentTime + index * NOTE_S;
    const tone = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio, { gain: 0 });
    volume.gain.setTargetAtTime(0.3, start, 0.005).setTargetAtTime(0, start + NOTE_S * 0.7, 0.02);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 2 * NOTE_S);
  });
}
