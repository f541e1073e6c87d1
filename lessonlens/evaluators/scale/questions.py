"""The benchmark's codebook. Each peer answers the same twenty, under the same ids."""

CODEBOOK = {
    "turns": ("How many turns were there?", "turn | count"),
    "student_turns": ("How many turns did students take?", "turn | by students | count"),
    "talk_time": ("What share of the talk time was the teacher's?", "turn | of_which | by teacher | share time"),
    "talk_words": ("What share of the words were the teacher's?", "turn | of_which | by teacher | share words"),
    "speakers": ("How many students spoke?", "turn | by students | headcount"),
    "silent": ("Who didn't speak?", "turn | by students | who_not"),
    "talked_most": ("Who had the most talk time?", "turn | by students | per student | total time | most"),
    "each_student": ("How many turns did each student take?", "turn | by students | per student | count"),
    "questions": ("How many questions did the teacher ask?", "question | by teacher | count"),
    "open": ("How many open questions did the teacher ask?", "open_question | by teacher | count"),
    "wait": ("What was the average wait time?", "wait | average time"),
    "help": ("Who asked for help?", "help_request | by students | who"),
    "help_after": (
        "Who asked for help after the worked example?",
        'help_request | by students | after "worked example" | who',
    ),
    "in_groups": (
        "How many explanations did students give during group work?",
        'explanation | by students | during "group work" | count',
    ),
    "praise": ("How often did the teacher give praise?", "praise | by teacher | count"),
    "topic": ("How many student turns mentioned fractions?", 'turn | by students | about "fractions" | count'),
    "turn_length": ("How long was the average student turn?", "turn | by students | average time"),
    "hands": ("Who raised their hand?", "hand_raise | by students | who"),
    "pressed": (
        "How many explanations came right after a press for reasoning?",
        "explanation | by students | preceded_by press_for_reasoning | count",
    ),
    "early": (
        "How many turns did students take in the first 10 minutes?",
        "turn | by students | before 10 minutes | count",
    ),
}
